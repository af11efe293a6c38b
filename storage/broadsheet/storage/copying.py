"""Copies every table from one database to another, of either kind, and proves the copy."""

import marshal
from collections.abc import Callable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, TypeAlias

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Float,
    Table,
    Text,
    TypeDecorator,
    cast,
    select,
    type_coerce,
)

from broadsheet.model.errors import BroadsheetError
from broadsheet.storage import bulk
from broadsheet.storage.schema import metadata, site
from broadsheet.storage.transaction import Transaction, Write

Rows: TypeAlias = Sequence[tuple[Any, ...]]
#: Told a table's name, and how many of its rows have been copied.
Watcher: TypeAlias = Callable[[str, int], None]

_ROWS_AT_A_TIME = 1000
_PLAIN_MARSHAL = 2  # later versions encode equal values differently if they are shared or interned


class Contents(NamedTuple):
    """A table's count of rows, and a checksum that is the same in any order and any database."""

    rows: int = 0
    checksum: int = 0

    def plus(self, rows: Rows) -> "Contents":
        hashes = (blake2b(marshal.dumps(row, _PLAIN_MARSHAL), digest_size=16).digest() for row in rows)
        return Contents(self.rows + len(rows), self.checksum + sum(map(int.from_bytes, hashes)))


def copy(source: Transaction, target: Write, watch: Watcher) -> dict[str, int]:
    """Replaces all that the target holds, reads it back to compare, and counts each table's rows."""
    counts = {}
    for table in metadata.sorted_tables:
        if table is site:  # other writers are waiting for this very row, so it has to stay
            target.connection.execute(site.update(), source.connection.execute(site.select()).one()._asdict())
        else:
            target.connection.execute(table.delete())
        sent = Contents()
        for rows in _read(source, table):
            if table is not site:
                bulk.insert(
                    target, table, dict(zip(table.columns.keys(), zip(*rows, strict=True), strict=True))
                )
            sent = sent.plus(rows)
            watch(table.name, sent.rows)
        if _contents(target, table) != sent:
            raise BroadsheetError(f"the copy of the table {table.name} differs from it; nothing was kept")
        counts[table.name] = sent.rows
    return counts


def _contents(transaction: Transaction, table: Table) -> Contents:
    found = Contents()
    for rows in _read(transaction, table):
        found = found.plus(rows)
    return found


def _as_stored(column: Column[Any]) -> ColumnElement[Any]:
    """The column without the conversions that its type makes, which are slow and could lose something."""
    if isinstance(column.type, JSON):
        return cast(column, Text)
    if isinstance(column.type, TypeDecorator):
        return type_coerce(column, column.type.impl_instance)
    return column + 0.0 if isinstance(column.type, Float) else column  # SQLite keeps no negative zero


def _read(transaction: Transaction, table: Table) -> Iterator[Rows]:
    query = select(*map(_as_stored, table.columns)).execution_options(yield_per=_ROWS_AT_A_TIME)
    return (list(map(tuple, rows)) for rows in transaction.connection.execute(query).partitions())
