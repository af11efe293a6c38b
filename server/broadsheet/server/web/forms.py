"""Text from a URL or a form, as the values that the newsroom takes."""

import re
from collections.abc import Callable, Mapping
from typing import TypeVar

from broadsheet.model.errors import InvalidArgument, NotFound
from broadsheet.server.newsroom import checks

N = TypeVar("N", int, float)
_WHOLE = re.compile(r"[1-9][0-9]{0,17}")
#: With the invisible characters that documents and chat programs add.
_SPACES = " \t\r\n\xa0\u2009\u200b\u200e\u200f\u202f\u2060\u3000\ufeff"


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


def pasted(text: str, known: Callable[[str], object]) -> str:
    """Without the spaces that pasting brings, unless it is `known` with them: an id may hold any text."""
    trimmed = text.strip(_SPACES)
    return text if text == trimmed or (trimmed and known(text)) else trimmed
