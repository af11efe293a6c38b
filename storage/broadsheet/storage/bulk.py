"""Inserts many rows in each driver's fastest way. SQLAlchemy's work on a row costs as much as storing it."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Table

from broadsheet.model.errors import Unavailable
from broadsheet.storage.transaction import KEYS_PER_STATEMENT, Write


def insert(write: Write, table: Table, columns: Mapping[str, Sequence[Any]]) -> None:
    """The rows have new keys. Their values are as stored: times as microseconds, and JSON as text."""
    quote = write.connection.dialect.identifier_preparer.quote
    into = f"{quote(table.name)} ({', '.join(map(quote, columns))})"
    if write.connection.dialect.name == "sqlite":
        _insert_sqlite(write, into, list(columns.values()))
        return
    import psycopg  # a site on SQLite need not hold it

    try:
        with write.connection.connection.cursor().copy(f"COPY {into} FROM STDIN") as stream:
            for row in zip(*columns.values(), strict=True):
                stream.write_row(row)
    except psycopg.Error as error:  # SQLAlchemy does not see these; later lines would quote the row
        raise Unavailable(f"cannot store the table {table.name}: {str(error).splitlines()[0]}") from None


def _insert_sqlite(write: Write, into: str, columns: list[Sequence[Any]]) -> None:
    """A statement opens every index once, so each takes as many rows as it can."""
    width, start = len(columns), 0
    values: list[Any] = [None] * (width * len(columns[0]))
    for at, column in enumerate(columns):
        values[at::width] = column
    for rows in (KEYS_PER_STATEMENT // width, 1):
        step = rows * width
        if groups := [tuple(values[at : at + step]) for at in range(start, len(values) - step + 1, step)]:
            # OR FAIL spares SQLite a journal for each statement. A failure rolls back the whole write anyway.
            places = ", ".join([f"({', '.join('?' * width)})"] * rows)
            write.connection.exec_driver_sql(f"INSERT OR FAIL INTO {into} VALUES {places}", groups)
            start += step * len(groups)
