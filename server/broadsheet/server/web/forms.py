"""Text from a URL or a form, as the values that the newsroom takes."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import TypeVar

from werkzeug.datastructures import MultiDict

from broadsheet.model.desk import Rule
from broadsheet.model.errors import InvalidArgument, NotFound
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.writing.rules import NUMBERS, SUBJECTS

N = TypeVar("N", int, float)
_WHOLE = re.compile(r"[1-9][0-9]{0,17}")


def cluster(name: str) -> int | None:
    """None for "front"."""
    if name != "front" and not _WHOLE.fullmatch(name):
        raise NotFound(f"cluster: {checks.quoted(name)} is neither a cluster's id nor front")
    return None if name == "front" else int(name)


def number(values: Mapping[str, str], name: str, kind: Callable[[str], N]) -> N | None:
    """None if it is absent or blank."""
    text = values.get(name, "").strip()
    try:
        return kind(text[:100]) if text else None
    except ValueError:
        raise InvalidArgument(f"{name}: must be a {'whole ' * (kind is int)}number") from None


def _time(values: Mapping[str, str], name: str) -> datetime | None:
    """A browser's time field has no zone, and its label says UTC."""
    try:
        time = datetime.fromisoformat(values[name]) if values.get(name) else None
        return time and time.replace(tzinfo=time.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidArgument(f"{name}: must be a time such as 2030-03-01T06:00") from None


def rule(form: "MultiDict[str, str]", author: str) -> Rule:
    """The form has every action's fields, of which only the chosen one's count."""
    action = form.get("action", "")
    kind = SUBJECTS.get(action) or form.get("kind", "article")
    checks.choice("kind", kind, ("article", "section", "tag"))
    if not (name := form.get("name", "")):
        raise InvalidArgument(f"name: say which {kind}")
    given = {field: form.get(field, "") for field, actions in NUMBERS.items() if action in actions}
    percent = number(given, "share", float)
    if action == "cap" and not 0 < (percent or 0) < 100:
        raise InvalidArgument("share: must be above 0 and below 100 per cent")
    return Rule(
        action,
        article=name * (kind == "article"),
        section=name * (kind == "section"),
        tag=name * (kind == "tag"),
        slot=number(given, "slot", int),
        strength=number(given, "strength", float),
        share=percent and percent / 100,
        clusters=[id for id in map(cluster, form.getlist("cluster")) if id],
        start=_time(form, "start"),
        end=_time(form, "end"),
        note=form.get("note", ""),
        author=author,
        id=form.get("id", ""),
    )


def fields_of(rule: Rule, successors: Mapping[int, int]) -> "MultiDict[str, str]":
    """The form, filled in to change a rule. A retired cluster gives way to its successor."""
    kind = "article" if rule.article else "section" if rule.section else "tag"
    numbers = {"slot": rule.slot, "strength": rule.strength, "share": rule.share and 100 * rule.share}
    times = {"start": rule.start, "end": rule.end}
    form = MultiDict({"action": rule.action, "kind": kind, "name": getattr(rule, kind)})
    form.update({"note": rule.note, "id": rule.id})
    form.update({name: f"{value:.10g}" for name, value in numbers.items() if value})
    form.update({name: f"{time:%Y-%m-%dT%H:%M}" for name, time in times.items() if time})
    form.setlist("cluster", [str(successors.get(id, id)) for id in rule.clusters])
    return form
