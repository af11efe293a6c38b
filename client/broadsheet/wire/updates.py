"""Changes to articles, from the dicts that callers write to the fields of their messages."""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from broadsheet.model import Article
from broadsheet.model.errors import InvalidArgument
from broadsheet.wire.codec import listed

_FIELDS = [field.name for field in fields(Article)]


def article_updates(updates: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    made = []
    for position, update in enumerate(listed("updates", updates)):
        if not isinstance(update, Mapping) or "id" not in update:
            raise InvalidArgument(f"updates[{position}]: must be a dict with the id and the fields to change")
        if unknown := [name for name in update if name not in _FIELDS]:
            raise InvalidArgument(
                f"updates[{position}]: {unknown[0]!r} is unknown; choose from {', '.join(_FIELDS)}"
            )
        if not update.get("metadata", True):
            raise InvalidArgument(f"updates[{position}].metadata: name its keys, with None for one to remove")
        made.append({"article": Article(**update), "fields": [name for name in update if name != "id"]})
    return made
