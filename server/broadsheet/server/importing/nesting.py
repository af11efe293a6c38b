"""Values within a column's objects, such as attributes.title, as columns of their own."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import values
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.table import Row, Table
from broadsheet.server.newsroom.checks import quoted


def lifted(source: Source, table: Table, paths: Mapping[str, int]) -> Table:
    """Adds a column for each dotted path, given with the position of the column where it starts.

    The value moves out of its object, so that a body is not stored again as metadata.
    """

    def rows() -> Iterator[Row]:
        unseen, place = set(paths), None
        for place, given in table.rows:
            if isinstance(given, InvalidArgument):
                yield place, given
                continue
            cells = list(given)
            for path, at in paths.items():
                found = None
                with suppress(LookupError, InvalidArgument):
                    whole = values.loads(cells[at]) if isinstance(cells[at], str) else cells[at]
                    found = _taken(whole, path.split(".")[1:])
                    cells[at] = whole or None
                    unseen.discard(path)
                cells.append(found)
            yield place, cells
        if unseen and place is not None:
            raise source.error(f"has no record with {quoted(min(unseen))} for --map")

    return replace(table, header=[*table.header, *paths], rows=rows()) if paths else table


def _taken(value: Any, steps: list[str]) -> Any:
    """Raises LookupError if the steps lead nowhere. A number steps into a list."""
    for left, step in zip(reversed(range(len(steps))), steps, strict=True):
        if isinstance(value, dict):
            value = value[step] if left else value.pop(step)
        elif isinstance(value, list) and step.isdecimal():
            value = value[int(step)]
        else:
            raise LookupError(step)
    return value
