"""Checking, storing and describing editors' rules."""

from dataclasses import replace
from datetime import datetime

import numpy as np

from broadsheet.model import Summary
from broadsheet.model.desk import RULE_ACTIONS, Rule
from broadsheet.model.errors import InvalidArgument, LimitExceeded
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.storage import rules

USUAL_STRENGTH = 5.0
#: Which actions take each number.
NUMBERS = {"slot": ("pin",), "strength": ("boost", "bury"), "share": ("cap",)}
#: The actions that can name only one kind of thing.
SUBJECTS = {"pin": "article", "cap": "section"}


class Rules:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    def put(self, rule: Rule) -> Rule:
        """Gives the rule as it was stored. This process follows it at once."""
        rule = replace(rule, author=key.name if (key := keys.caller.get()) else rule.author)
        rule = completed(rule, self._mirror.catch_up(), self._mirror.clock())
        with self._mirror.database.write(content=True) as write:
            rules.put(write, rule)
            if rules.stamp(write)[0] > limits.RULES:
                raise LimitExceeded(f"rule: there are {limits.RULES:,} already; delete some")
        self._mirror.catch_up()
        return rule

    def delete(self, id: str) -> bool:
        """Whether there was such a rule."""
        checks.identifier("id", id)
        with self._mirror.database.write(content=True) as write:
            existed = rules.remove(write, id)
        self._mirror.catch_up()
        return existed

    def after(self, id: str = "") -> list[Rule]:
        """The rules whose ids come later, by id."""
        return sorted(
            (rule for rule in self._mirror.view.rule_plans.rules if rule.id > id), key=lambda r: r.id
        )

    def copies(self, article: str) -> list[Summary]:
        """The other articles of its story that may be served now, which retracting it leaves."""
        view = self._mirror.view
        if (row := view.catalogue.row(article, view.articles)) is None:
            return []
        stories, allowed = (
            view.eligibility.stories,
            view.eligibility.allowed(self._mirror.clock().timestamp()),
        )
        rows = np.flatnonzero((stories == stories[row]) & allowed.mask)
        return [view.catalogue.summaries[other] for other in rows.tolist() if other != row]


def completed(rule: Rule, view: View, now: datetime) -> Rule:
    """The rule with its defaults filled in. Refuses one that makes no sense."""
    rule = replace(
        rule,
        slot=1 if rule.slot is None and rule.action == "pin" else rule.slot,
        strength=USUAL_STRENGTH
        if rule.strength is None and rule.action in NUMBERS["strength"]
        else rule.strength,
        clusters=sorted(set(rule.clusters)),
        created=now,
    )
    checks.identifier("id", rule.id)
    checks.choice("action", rule.action, RULE_ACTIONS)
    _check_subject(rule)
    _check_numbers(rule)
    checks.text("note", rule.note, limits.NAME)
    checks.text("author", rule.author, limits.NAME)
    for name, time in (("start", rule.start), ("end", rule.end)):
        if time and time.utcoffset() is None:
            raise InvalidArgument(f"{name}: {time.isoformat()} has no time zone")
    if rule.start and rule.end and rule.end <= rule.start:
        raise InvalidArgument("end: must be later than start")
    known = {*(view.clusters.ids.tolist() if view.clusters else ()), *view.rule_plans.successors}
    if unknown := set(rule.clusters) - known:
        raise InvalidArgument(f"clusters: there is no cluster {min(unknown)}")
    return rule


def _check_subject(rule: Rule) -> None:
    named = [name for name in ("article", "section", "tag") if getattr(rule, name)]
    needed = SUBJECTS.get(rule.action)
    if needed and named != [needed]:
        raise InvalidArgument(f"{needed}: a {rule.action} names one {needed}, and nothing else")
    if len(named) != 1:
        raise InvalidArgument("rule: must name exactly one of article, section and tag")
    checks.identifier("article", rule.article or "-")
    checks.text(named[0], getattr(rule, named[0]), limits.ID_BYTES if rule.article else limits.NAME)


def _check_numbers(rule: Rule) -> None:
    for name, actions in NUMBERS.items():
        if getattr(rule, name) is not None and rule.action not in actions:
            raise InvalidArgument(f"{name}: applies only to {' and '.join(actions)}")
    if rule.slot is not None:
        checks.between("slot", rule.slot, 1, limits.SLOT)
    if rule.strength is not None:
        checks.between("strength", rule.strength, 1, limits.STRENGTH)
    if rule.action == "cap" and not 0 < (rule.share or 0) < 1:
        raise InvalidArgument(
            "share: a cap needs one above 0 and below 1; for none at all, block the section"
        )


def described(rule: Rule) -> str:
    """What a rule does, such as "Cap section sport at 30%"."""
    subject = next(
        f"{name} {getattr(rule, name)}" for name in ("article", "section", "tag") if getattr(rule, name)
    )
    if rule.action == "pin":
        return f"Pin {subject} to slot {rule.slot}"
    if rule.action == "cap":
        return f"Cap {subject} at {100 * (rule.share or 0):.3g}%"
    if rule.action == "block":
        return f"{'Retract' if rule.article and not rule.clusters else 'Block'} {subject}"
    return f"{rule.action.capitalize()} {subject} × {rule.strength:g}"


def state_of(rule: Rule, now: datetime) -> str:
    """One of "scheduled", "in force" or "ended"."""
    if rule.start and now < rule.start:
        return "scheduled"
    return "ended" if rule.end and rule.end <= now else "in force"
