"""JSON and JSON Lines. The header is every key that any record has, so a first pass collects those."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import ijson

from broadsheet.model.errors import InvalidArgument
from broadsheet.model.records import MAX_NESTING
from broadsheet.server.importing import entries, values
from broadsheet.server.importing.source import LONGEST_ROW, Source
from broadsheet.server.importing.table import Fit, Place, Table, best_header

#: Room for metadata, and for what wraps it.
DEEPEST = 2 * MAX_NESTING
MOST_KEYS = 2000

Objects: TypeAlias = Iterator[tuple[Place, Any]]
Path: TypeAlias = tuple[str, ...]

_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")


def read_lines(source: Source) -> Table:
    def objects() -> Objects:
        for number, line in enumerate(source.lines(), 1):
            try:
                if line.strip():
                    yield number, values.loads(line)
            except InvalidArgument as error:
                yield number, error

    header: dict[str, None] = {}
    for place, record in objects():
        if isinstance(record, dict):
            _widen(source, header, record, place)
    if not header:
        for place, record in objects():
            raise source.error(str(_cells(record, ()) or "has no fields"), place)
    return _table("jsonl", list(header), objects())


def read_document(source: Source, fit: Fit) -> Table:
    """A list of records, a list wrapped in objects such as {"data": [...]}, one record, or a JSON Feed."""
    lists: dict[Path, dict[str, None]] = {}
    outside: dict[str, Any] = {}
    for path, place, record in _elements(source, outside):
        if isinstance(record, dict):
            _widen(source, lists.setdefault(path, {}), record, place)

    def listed(wanted: Path) -> Objects:
        return ((place, record) for path, place, record in _elements(source, {}) if path == wanted)

    def whole() -> Objects:
        if source.path.stat().st_size > LONGEST_ROW:
            raise source.error(f"is one record, longer than the limit of {LONGEST_ROW:,} characters")
        yield 1, values.loads("".join(source.lines()))

    if "jsonfeed.org" in str(outside.get("version")):
        return entries.table(
            "json feed", ((place, _entry(item, outside)) for place, item in listed(("items",)))
        )
    candidates: list[tuple[Sequence[str], Path | None]] = [(list(keys), path) for path, keys in lists.items()]
    wraps_nothing = [] in outside.values() and not fit(list(outside))
    if outside and not wraps_nothing and all(fit(list(outside)) > fit(keys) for keys, _ in candidates):
        candidates = [(list(outside), None)]
    if (found := best_header(candidates, fit)) is None:
        for _, place, _ in _elements(source, {}):
            raise source.error("is not a JSON object with fields", place)
        return _table("json", [], iter(()))
    header, best = found
    return _table("json", header, whole() if best is None else listed(best))


def _widen(source: Source, header: dict[str, None], record: dict[str, Any], place: Place) -> None:
    header.update(dict.fromkeys(record))
    if len(header) > MOST_KEYS:
        raise source.error(f"brings the number of different keys past the limit of {MOST_KEYS:,}", place)


def _table(format: str, header: Sequence[str], objects: Objects) -> Table:
    rows = ((place, _cells(record, header)) for place, record in objects if record not in ({}, None))
    return Table(format, header, rows)


def _cells(record: Any, header: Sequence[str]) -> Sequence[Any] | InvalidArgument:
    if isinstance(record, dict):
        return [record.get(name) for name in header]
    return record if isinstance(record, InvalidArgument) else InvalidArgument("is not a JSON object")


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


def _elements(source: Source, outside: dict[str, Any]) -> Iterator[tuple[Path, Place, Any]]:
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


def _entry(item: Any, feed: dict[str, Any]) -> entries.Entry | InvalidArgument:
    if not isinstance(item, dict):
        return InvalidArgument("is not a JSON object")
    authors = item.get("authors") or [item.get("author")]
    author = authors[0] if isinstance(authors, list) else None
    return entries.Entry(
        id=item.get("id"),
        title=item.get("title"),
        summary=item.get("summary"),
        body=item.get("content_html") or item.get("content_text"),
        tags=item.get("tags"),
        url=item.get("url") or item.get("external_url"),
        image=item.get("image") or item.get("banner_image"),
        language=item.get("language") or feed.get("language"),
        published=item.get("date_published") or item.get("date_modified"),
        author=author.get("name") if isinstance(author, dict) else None,
        source=feed.get("title"),
    )
