"""Readers, and the vectors that the worker derives for them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Row, delete, func, select, union, update

from broadsheet.model import Event, Reader
from broadsheet.storage import deletions, schema, site
from broadsheet.storage.columns import Floats
from broadsheet.storage.schema import articles, events, reader_vectors, readers, spaces
from broadsheet.storage.transaction import Transaction, Write, chunks

#: A reader who was only ever made by their events has no list of interests, not even an empty one.
WAS_PUT = readers.c.interests.is_not(None)


class ReaderVectors(NamedTuple):
    """Readers' vectors (n, d) in one space, with their counts of clicks (n,) and their focus (n,)."""

    ids: list[str]
    vectors: Floats
    clicks: Floats
    focus: Floats


def put(write: Write, batch: Sequence[Reader]) -> None:
    """Stores readers with distinct ids."""
    fields = ("id", "interests", "metadata", "vector")
    rows = [{name: getattr(reader, name) for name in fields} | {"version": write.version} for reader in batch]
    write.upsert(readers, rows)


def remove(write: Write, ids: Sequence[str], now: datetime) -> int:
    """Deletes readers with their events and vectors, and counts those that existed."""
    gone = deletions.remove(write, "reader", readers.c.id, ids, now)
    in_any_space = reader_vectors.c.space.in_(select(spaces.c.id))
    for chunk in chunks(gone):
        write.connection.execute(delete(events).where(events.c.reader.in_(chunk)))
        write.connection.execute(
            delete(reader_vectors).where(in_any_space, reader_vectors.c.reader.in_(chunk))
        )
    return len(gone)


def merge(write: Write, source: str, merged: Reader, now: datetime) -> int:
    """Stores `merged`, gives it the events of `source`, and deletes that. Counts the events moved."""
    if write.connection.scalar(select(WAS_PUT).where(readers.c.id == source)):
        put(write, [merged])
    write.upsert(readers, [{"id": merged.id, "version": write.version, "last_seen": merged.last_seen}])
    moved = write.connection.execute(
        update(events).where(events.c.reader == source).values(reader=merged.id)
    ).rowcount
    remove(write, [source], now)
    return moved


def events_of(transaction: Transaction, id: str) -> list[Event]:
    """A reader's events as they were recorded: the undated ones, then by time, with ties by id."""
    query = select(events).where(events.c.reader == id).order_by(events.c.time.nulls_first(), events.c.id)
    return [
        Event(id, row.article, row.kind, row.time, row.id, feed=row.feed, undated=row.time is None)
        for row in transaction.connection.execute(query)
    ]


def _reader(row: Row[*tuple[Any, ...]]) -> Reader:
    return Reader(
        row.id,
        interests=row.interests or [],
        metadata=row.metadata or {},
        vector=row.vector,
        last_seen=row.last_seen,
    )


def get(transaction: Transaction, ids: Sequence[str]) -> list[Reader]:
    """Those of the readers that exist, in no set order, with the vectors that callers gave."""
    queries = (select(readers).where(readers.c.id.in_(chunk)) for chunk in chunks(ids))
    return [_reader(row) for query in queries for row in transaction.connection.execute(query)]


def page(transaction: Transaction, after: str, size: int) -> list[Reader]:
    """The next readers by id."""
    query = select(readers).where(readers.c.id > after).order_by(readers.c.id).limit(size)
    return [_reader(row) for row in transaction.connection.execute(query)]


def ids_since(transaction: Transaction, version: int, *, limit: int | None = None) -> list[str]:
    """The readers who were put, or had an event, after a version."""
    query = select(readers.c.id).where(readers.c.version > version).limit(limit)
    return list(transaction.connection.scalars(query))


def stale_since(transaction: Transaction, version: int, *, limit: int | None = None) -> list[str]:
    """The readers whose vector may have changed after a version, by id.

    They are those with a new event, and those with any event on an article since put or deleted.
    With `limit` it may stop once it has that many.
    """
    if version < site.get(transaction).horizon:  # which articles were deleted is no longer known
        version = 0
    active = ids_since(transaction, version, limit=limit)
    if version == 0 or len(active) == limit:
        return sorted(active)
    log = schema.deletions
    touched = union(
        select(articles.c.id).where(articles.c.version > version),
        select(log.c.id).where(log.c.version > version, log.c.kind == "article"),
    )
    query = select(events.c.reader).where(events.c.article.in_(touched), events.c.kind != "impression")
    return sorted({*transaction.connection.scalars(query.distinct().limit(limit)), *active})


def put_vectors(write: Write, space: int, ids: Sequence[str], made: ReaderVectors) -> None:
    """Replaces the vectors of the readers in `ids`. Those absent from `made` now have none."""
    present: set[str] = set()  # a reader may have been deleted while their vector was being made
    for chunk in chunks(ids):
        present.update(write.connection.scalars(select(readers.c.id).where(readers.c.id.in_(chunk))))
    for chunk in chunks(sorted(set(ids) - set(made.ids))):
        write.connection.execute(
            delete(reader_vectors).where(reader_vectors.c.space == space, reader_vectors.c.reader.in_(chunk))
        )
    rows = [
        {"space": space, "reader": id, "vector": vector, "clicks": float(clicks), "focus": float(focus)}
        for id, vector, clicks, focus in zip(*made, strict=True)
        if id in present
    ]
    write.upsert(reader_vectors, rows)


_VECTORS = select(*(reader_vectors.c[name] for name in ("reader", "vector", "clicks", "focus")))


def _vectors(rows: Sequence[Row[*tuple[Any, ...]]], dimension: int) -> ReaderVectors:
    ids, vectors, clicks, focus = zip(*rows, strict=True) if rows else ((), (), (), ())
    table = np.array(vectors, np.float32).reshape(len(rows), dimension)
    return ReaderVectors(list(ids), table, np.array(clicks, np.float32), np.array(focus, np.float32))


def vectors_of(transaction: Transaction, space: int, dimension: int, ids: Sequence[str]) -> ReaderVectors:
    """The stored vectors of those readers who have one, by id."""
    query = _VECTORS.where(reader_vectors.c.space == space).order_by(reader_vectors.c.reader)
    queries = (query.where(reader_vectors.c.reader.in_(chunk)) for chunk in chunks(sorted(ids)))
    return _vectors([row for each in queries for row in transaction.connection.execute(each)], dimension)


def vectors_after(
    transaction: Transaction, space: int, dimension: int, after: str, size: int, *, last: str | None = None
) -> ReaderVectors:
    """The next stored vectors by reader's id, going no further than `last`."""
    query = _VECTORS.where(reader_vectors.c.space == space, reader_vectors.c.reader > after)
    if last is not None:
        query = query.where(reader_vectors.c.reader <= last)
    rows = transaction.connection.execute(query.order_by(reader_vectors.c.reader).limit(size)).all()
    return _vectors(rows, dimension)


def count_vectors(transaction: Transaction, space: int) -> int:
    return transaction.connection.execute(
        select(func.count()).where(reader_vectors.c.space == space)
    ).scalar_one()


def every_nth(transaction: Transaction, space: int, step: int) -> list[str]:
    """The ids at places `step`, 2 × `step` and so on among the readers who have a stored vector."""
    place = func.row_number().over(order_by=reader_vectors.c.reader).label("place")
    placed = select(reader_vectors.c.reader, place).where(reader_vectors.c.space == space).subquery()
    query = select(placed.c.reader).where(placed.c.place % step == 0).order_by(placed.c.reader)
    return list(transaction.connection.scalars(query))
