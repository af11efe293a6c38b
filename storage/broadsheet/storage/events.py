"""Events: stored once each, and read back as they were recorded."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from sqlalchemy import case, func, literal, or_, select

from broadsheet.model import Event
from broadsheet.storage.columns import EPOCH, MICROSECOND
from broadsheet.storage.schema import events, first_seen, readers
from broadsheet.storage.transaction import Transaction, Write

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
        _note_first_seen(write)
    return added


def _note_readers(write: Write) -> None:
    new = select(events.c.reader, literal(write.version), func.max(events.c.time))
    new = new.where(events.c.version == write.version).group_by(events.c.reader)
    insert = write.insert(readers).from_select(["id", "version", "last_seen"], new)
    seen, before = insert.excluded.last_seen, readers.c.last_seen
    latest = case((or_(before.is_(None), seen > before), seen), else_=before)
    changes = {"version": write.version, "last_seen": latest}
    write.connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changes))


def _note_first_seen(write: Write) -> None:
    first = func.min(events.c.counted)
    new = select(events.c.article, literal(write.version), first).where(events.c.version == write.version)
    new = new.group_by(events.c.article).having(first.is_not(None))
    insert = write.insert(first_seen).from_select(["article", "version", "time"], new)
    write.connection.execute(
        insert.on_conflict_do_update(
            index_elements=["article"],
            set_={"version": write.version, "time": insert.excluded.time},
            where=insert.excluded.time < first_seen.c.time,
        )
    )


def as_recorded(transaction: Transaction) -> Iterator[tuple[str, str, str, str, datetime | None, str]]:
    """Each event's id, reader, article, kind, time (None if undated) and feed, by id."""
    columns = (events.c[name] for name in ("id", "reader", "article", "kind", "time", "feed"))
    query = select(*columns).order_by(events.c.id).execution_options(yield_per=10_000)
    return map(tuple, transaction.connection.execute(query))
