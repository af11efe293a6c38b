"""Events: stored once each, and read back as columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, bindparam, case, func, literal, or_, select

from broadsheet.model import Event
from broadsheet.storage.columns import EPOCH, MICROSECOND, microseconds
from broadsheet.storage.schema import debuts, events, readers
from broadsheet.storage.transaction import Transaction, Write, chunks


class Columns(NamedTuple):
    """Events side by side. `times` are Unix seconds, never later than receipt, and NaN where unknown."""

    readers: Sequence[str]
    articles: Sequence[str]
    kinds: Sequence[str]
    feeds: Sequence[str]
    times: NDArray[np.float64]


_FIELDS = ("id", "version", "reader", "article", "kind", "time", "counted", "feed")
_INSERT = f"INSERT INTO events ({', '.join(_FIELDS)}) {{}} ON CONFLICT DO NOTHING"
_SQLITE_ROWS = _INSERT.format(f"VALUES ({', '.join('?' * len(_FIELDS))})")
_POSTGRES_COLUMNS = _INSERT.format(
    "SELECT * FROM unnest(%b::text[], %b::bigint[], %b::text[], %b::text[], %b::text[], "
    "%b::bigint[], %b::bigint[], %b::text[])"
)


def record(write: Write, batch: Sequence[Event], now: datetime) -> int:
    """Stores the events whose ids are new, and counts them. An event with no time is stored undated."""
    if not batch:
        return 0
    version, received = write.version, (now - EPOCH) // MICROSECOND
    rows = []
    for event in batch:
        time = None if event.time is None else (event.time - EPOCH) // MICROSECOND
        counted = None if time is None else min(time, received)
        rows.append((event.id, version, event.reader, event.article, event.kind, time, counted, event.feed))
    # Straight to the driver, each in its fastest way: SQLAlchemy's work on a row costs as much as storing it.
    if write.connection.dialect.name == "sqlite":
        result = write.connection.exec_driver_sql(_SQLITE_ROWS, rows)
    else:
        columns = tuple(map(list, zip(*rows, strict=True)))
        result = write.connection.exec_driver_sql(_POSTGRES_COLUMNS, [columns], {"preserve_rowcount": True})
    if added := result.rowcount:
        _note_readers(write)
        _note_debuts(write)
    return added


def _note_readers(write: Write) -> None:
    new = select(events.c.reader, literal(write.version), func.max(events.c.time))
    new = new.where(events.c.version == write.version).group_by(events.c.reader)
    insert = write.insert(readers).from_select(["id", "version", "last_seen"], new)
    seen, before = insert.excluded.last_seen, readers.c.last_seen
    latest = case((or_(before.is_(None), seen > before), seen), else_=before)
    changes = {"version": write.version, "last_seen": latest}
    write.connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changes))


def _note_debuts(write: Write) -> None:
    first = func.min(events.c.counted)
    new = select(events.c.article, literal(write.version), first).where(events.c.version == write.version)
    new = new.group_by(events.c.article).having(first.is_not(None))
    insert = write.insert(debuts).from_select(["article", "version", "time"], new)
    write.connection.execute(
        insert.on_conflict_do_update(
            index_elements=["article"],
            set_={"version": write.version, "time": insert.excluded.time},
            where=insert.excluded.time < debuts.c.time,
        )
    )


_COLUMNS = select(
    events.c.reader, events.c.article, events.c.kind, events.c.feed, microseconds(events.c.counted)
)
_OF_READERS = _COLUMNS.where(events.c.reader.in_(bindparam("ids", expanding=True)))
_ROWS_AT_A_TIME = 50_000
#: Bounds the work where all of a site's readers are that busy.
_FLOODS = 3


def _columns(rows: Sequence[Row[*tuple[Any, ...]]]) -> Columns:
    reader, article, kind, feed, time = zip(*rows, strict=True) if rows else ((), (), (), (), ())
    return Columns(reader, article, kind, feed, np.array(time, np.float64) / 1e6)


def of_readers(transaction: Transaction, ids: Sequence[str], *, impressions: bool) -> Iterator[Columns]:
    """All events of these readers, in no set order."""
    query = _OF_READERS if impressions else _OF_READERS.where(events.c.kind != "impression")
    for chunk in chunks(ids):
        yield _columns(transaction.connection.execute(query, {"ids": list(chunk)}).all())


def latest(transaction: Transaction, count: int, *, impressions: bool) -> Iterator[Columns]:
    """The latest timed events, newest first: `count` impressions, or `count` of the other kinds.

    A reader who fills a twentieth of them is not counted, so that a flood cannot crowd the others out.
    """
    wanted = events.c.kind == "impression" if impressions else events.c.kind != "impression"
    query = _COLUMNS.where(events.c.counted.is_not(None), wanted).order_by(events.c.counted.desc())
    flood = count // 20
    for _ in range(_FLOODS):
        tally: Counter[str] = Counter()
        result = transaction.connection.execute(
            query.limit(count).execution_options(yield_per=_ROWS_AT_A_TIME)
        )
        for rows in result.partitions():
            yield (batch := _columns(rows))
            tally.update(batch.readers)
        if tally.total() < count:
            return
        flooding = {reader: sent for reader, sent in tally.most_common(20) if sent > flood > 0}
        if not (count := sum(flooding.values())):
            return
        query = query.where(microseconds(events.c.counted) < rows[-1][-1], events.c.reader.not_in(flooding))


def everything(transaction: Transaction) -> Iterator[Columns]:
    """All events, in no set order."""
    result = transaction.connection.execute(_COLUMNS.execution_options(yield_per=_ROWS_AT_A_TIME))
    return map(_columns, result.partitions())


def as_recorded(transaction: Transaction) -> Iterator[tuple[str, str, str, str, datetime | None, str]]:
    """Each event's id, reader, article, kind, time (None if undated) and feed, by id."""
    columns = (events.c[name] for name in ("id", "reader", "article", "kind", "time", "feed"))
    query = select(*columns).order_by(events.c.id).execution_options(yield_per=10_000)
    return map(tuple, transaction.connection.execute(query))
