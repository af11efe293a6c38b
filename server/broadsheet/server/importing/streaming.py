"""The records of a JSON document, one at a time, so that its size does not matter."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import ijson

from broadsheet.model.records import MAX_NESTING
from broadsheet.server.importing.source import LONGEST_ROW, Source
from broadsheet.server.importing.table import Place

#: Room for metadata, and for what wraps it.
DEEPEST = 2 * MAX_NESTING
MOST_KEYS = 2000

#: The steps that lead to a list: an object's key, or None for any element of a list on the way.
Path: TypeAlias = tuple[str | None, ...]

_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")
_TOO_LONG = f"has a record longer than the limit of {LONGEST_ROW:,} characters"


@dataclass
class Survey:
    #: The keys that the objects in each list have, up to one more than `MOST_KEYS`.
    lists: dict[Path, dict[str, None]] = field(default_factory=dict)
    sizes: Counter[Path] = field(default_factory=Counter)
    #: The outermost object's keys, with their values: [] for a list, and None for an object.
    outside: dict[str, Any] = field(default_factory=dict)
    #: The first list that has an element other than an object.
    mixed: Path | None = None


def _events(source: Source) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    """The parser's events, after their line and the characters read. It is fed by lines to know them."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events)
    line, characters, silent = 1, 0, 0
    try:
        for piece in source.pieces(1 << 16):
            parser.send(piece.encode())
            characters, silent = characters + len(piece), 0 if events else silent + len(piece)
            if silent > LONGEST_ROW:
                raise source.error(_TOO_LONG, line)
            yield line, characters, events
            events.clear()
            line += piece.endswith(("\n", "\r"))
        parser.close()
    except (ijson.JSONError, UnicodeError) as error:
        cause = error.args[0] if isinstance(error, ijson.JSONError) else "half of a surrogate pair"
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
        raise source.error(f"is not valid JSON: {cause.splitlines()[0]}", line) from None


def survey(source: Source) -> Survey:
    """Finds the lists of objects, however deep, and builds none of them."""
    found = Survey()
    steps: list[str | None] = []
    headers: list[dict[str, None] | None] = []  # beside each step, where its object's keys are collected
    for line, _, events in _events(source):
        for event, value in events:
            if event == "map_key":
                steps[-1] = value
                if (header := headers[-1]) is not None and len(header) <= MOST_KEYS:
                    header[value] = None
                continue
            if event in _CLOSING:
                del steps[-1], headers[-1]
                continue
            header = None
            if len(steps) == 1 and steps[0] is not None and len(found.outside) < MOST_KEYS:
                found.outside[steps[0]] = [] if event == "start_array" else value
            if steps and steps[-1] is None and event == "start_map":
                path = tuple(steps[:-1])
                if path in found.lists or None not in path or len(found.lists) < MOST_KEYS:
                    header = found.lists.setdefault(path, {})
                    found.sizes[path] += 1
            elif found.mixed is None and steps and steps[-1] is None:
                found.mixed = tuple(steps[:-1])
            if event in _OPENING:
                steps.append("" if event == "start_map" else None)
                headers.append(header)
                if len(steps) > DEEPEST:
                    raise source.error(f"is nested deeper than the limit of {DEEPEST}", line)
    return found


def elements(source: Source, path: Path) -> Iterator[tuple[Place, Any]]:
    """The elements of the lists at a path."""
    wanted: list[str | None] = [*path, None]
    steps: list[str | None] = []
    builder, place, depth, number, began = None, "", 0, 0, 0
    for line, characters, events in _events(source):
        if builder and characters - began > LONGEST_ROW:
            raise source.error(_TOO_LONG, line)
        for event, value in events:
            if builder is None and steps == wanted and event != "end_array":
                number += 1
                builder, place, began = ijson.ObjectBuilder(), f"line {line} (record {number})", characters
            if builder:
                builder.event(event, value)
                if (depth := depth + (event in _OPENING) - (event in _CLOSING)) == 0:
                    yield place, builder.value
                    builder = None
            elif event == "map_key":
                steps[-1] = value
            elif event in _OPENING:
                steps.append("" if event == "start_map" else None)
            elif event in _CLOSING:
                steps.pop()
