"""How the templates put values into words."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from broadsheet.server.newsroom.writing.rules import described, state_of
from broadsheet.server.web.context import site
from broadsheet.server.web.edition_formats import harmless

_HUES = 12  # as many as desk.css has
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


FILTERS: dict[str, Callable[..., Any]] = {
    "ago": ago,
    "counted": counted,
    "described": described,
    "hue": lambda cluster: f"hue-{cluster % _HUES}" if cluster else "hue-none",
    "link": harmless,
    "number": lambda value: f"{value:,.0f}",
    "percent": lambda share: f"{share:.1%}" if share < 0.1 else f"{share:.0%}",
    "reason": lambda reason: _REASONS.get(reason, reason),
    "sentence": sentence,
    "state": lambda rule: state_of(rule, site().room.mirror.clock()),
    "utc": lambda time: f"{time.day} {time:%b %Y, %H:%M} UTC",
}
