"""The records of a JSON document, one at a time, so that its size does not matter."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import ijson

from broadsheet.model.records import MAX_NESTING
from broadsheet.server.importing.source import LONGEST_ROW, Source
from broadsheet.server.importing.table import Place

#: Room for metadata, and for what wraps it.
DEEPEST = 2 * MAX_NESTING
MOST_KEYS = 2000

#: The keys that lead to a list.
Path: TypeAlias = tuple[str, ...]

_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")


def _events(source: Source) -> Iterator[tuple[int, int, str, Any]]:
    """The parser's events, each after its line and the characters read. It is fed by lines to know them."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    line, characters = 1, 0
    try:
        for piece in source.pieces(1 << 16):
            parser.send(piece.encode())
            characters += len(piece)
            yield line, characters, "read", None
            for event, value in events:
                yield line, characters, event, value
            events.clear()
            line += piece.endswith(("\n", "\r"))
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        cause = error.args[0] if isinstance(error, ijson.JSONError) else "half of a surrogate pair"
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        raise source.error(f"is not valid JSON: {cause.splitlines()[0]}", line) from None


def elements(source: Source, outside: dict[str, Any]) -> Iterator[tuple[Path, Place, Any]]:
    """The elements of each list that is inside no other, with the keys that lead to that list.

    `outside` gains the outermost object's keys, with their values: [] for a list, and None for an object.
    """
    keys: list[str] = []
    depth = number = began = 0
    inside = None  # the depth of the elements, while in a list
    builder, place = ijson.ObjectBuilder(), ""
    for line, characters, event, value in _events(source):
        if event == "read":
            if characters - began > LONGEST_ROW:
                raise source.error(f"has a record longer than the limit of {LONGEST_ROW:,} characters", line)
            continue
        before, depth = depth, depth + (event in _OPENING) - (event in _CLOSING)
        if depth > DEEPEST:
            raise source.error(f"is nested deeper than the limit of {DEEPEST}", line)
        if inside is not None and depth >= inside:
            if before == inside:
                number += 1
                builder, place, began = ijson.ObjectBuilder(), f"line {line} (record {number})", characters
            builder.event(event, value)
            if depth == inside:
                yield tuple(keys), place, builder.value
            continue
        inside, number, began = depth if event == "start_array" else None, 0, characters
        if event == "map_key":
            keys[depth - 1 :] = [value]
        del keys[depth:]
        if before == 1 and keys and len(outside) < MOST_KEYS:
            outside[keys[0]] = [] if event == "start_array" else value
