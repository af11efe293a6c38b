"""JSON and JSON Lines. The header is every key that any record has, so a first pass collects those."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import entries, values
from broadsheet.server.importing.source import LONGEST_ROW, Source
from broadsheet.server.importing.streaming import MOST_KEYS, Path, elements
from broadsheet.server.importing.table import Fit, Place, Table, best_header

Objects: TypeAlias = Iterator[tuple[Place, Any]]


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
    for path, place, record in elements(source, outside):
        if isinstance(record, dict):
            _widen(source, lists.setdefault(path, {}), record, place)

    def listed(wanted: Path) -> Objects:
        return ((place, record) for path, place, record in elements(source, {}) if path == wanted)

    def whole() -> Objects:
        if source.path.stat().st_size > LONGEST_ROW:
            raise source.error(f"is one record, longer than the limit of {LONGEST_ROW:,} characters")
        yield 1, values.loads("".join(source.lines()))

    if "jsonfeed.org" in str(outside.get("version")):
        items = ((place, entries.from_json_feed(item, outside)) for place, item in listed(("items",)))
        return entries.table("json feed", items)
    candidates: list[tuple[Sequence[str], Path | None]] = [(list(keys), path) for path, keys in lists.items()]
    wraps_nothing = [] in outside.values() and not fit(list(outside))
    if outside and not wraps_nothing and all(fit(list(outside)) > fit(keys) for keys, _ in candidates):
        candidates = [(list(outside), None)]
    if (found := best_header(candidates, fit)) is None:
        for _, place, _ in elements(source, {}):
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
