"""How the templates put values into words."""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

import numpy as np
from flask import request

from broadsheet.model import Summary
from broadsheet.model.desk import Rule
from broadsheet.server.newsroom.rules import described, state_of
from broadsheet.server.web import guards
from broadsheet.server.web.api import edition_url
from broadsheet.server.web.context import site
from broadsheet.server.web.printing import harmless

HUES = 12
_SPANS = (("year", 365 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60), ("second", 1))
_REASONS = {"read_next": "read next", "explore": "on trial"}


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"


def ago(time: datetime) -> str:
    seconds = (site().room.mirror.clock() - time).total_seconds()
    for noun, length in _SPANS:
        if abs(seconds) >= 2 * length:
            span = counted(abs(seconds) // length, noun)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now"


def sentence(message: str) -> str:
    """An error's message, which starts with a field's name, as a person would say it."""
    field, colon, rest = message.partition(": ")
    if colon and " " not in field:
        message = f"the {field} {rest}" if rest.startswith(("must ", "is ", "has ", "applies ")) else rest
    return f"{message[:1].upper()}{message[1:].removesuffix('.')}."


def here() -> str:
    """This page's address, without the notice of an earlier change."""
    query = urlencode(
        [pair for pair in request.args.items(multi=True) if pair[0] not in ("saved", "removed")]
    )
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def summary(id: str) -> Summary | None:
    view = site().room.mirror.view
    slot = view.catalogue.slot(id, view.shelf)
    return None if slot is None else view.catalogue.summaries[slot]


def copies_of(id: str) -> list[Summary]:
    """The other articles of the same story that may be served now."""
    mirror = site().room.mirror
    view = mirror.view
    if (slot := view.catalogue.slot(id, view.shelf)) is None:
        return []
    stories, allowed = view.eligibility.stories, view.eligibility.allowed(mirror.clock().timestamp())
    slots = np.flatnonzero((stories == stories[slot]) & allowed.mask)
    return [view.catalogue.summaries[other] for other in slots.tolist() if other != slot]


def just_saved() -> Rule | None:
    id = request.args.get("saved")
    return (
        next((rule for rule in site().room.mirror.view.steering.rules if rule.id == id), None) if id else None
    )


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": ago,
    "counted": counted,
    "described": described,
    "hue": lambda cluster: f"hue-{cluster % HUES}" if cluster else "hue-none",
    "link": harmless,
    "number": lambda value: f"{value:,.0f}",
    "percent": lambda share: f"{share:.1%}" if share < 0.1 else f"{share:.0%}",
    "reason": lambda reason: _REASONS.get(reason, reason),
    "sentence": sentence,
    "state": lambda rule: state_of(rule, site().room.mirror.clock()),
    "utc": lambda time: f"{time.day} {time:%b %Y, %H:%M} UTC",
}
GLOBALS: dict[str, Callable[..., Any]] = {
    "copies_of": copies_of,
    "edition_url": edition_url,
    "here": here,
    "is_admin": guards.is_admin,
    "just_saved": just_saved,
    "summary": summary,
}
