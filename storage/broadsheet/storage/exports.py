"""Events read back whole, as they were recorded."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import select

from broadsheet.storage.schema import events
from broadsheet.storage.transaction import Transaction


def all_events(transaction: Transaction) -> Iterator[tuple[str, str, str, str, datetime | None, str]]:
    """Each event's id, reader, article, kind, time (None if undated) and feed, by id."""
    columns = (events.c[name] for name in ("id", "reader", "article", "kind", "time", "feed"))
    query = select(*columns).order_by(events.c.id).execution_options(yield_per=10_000)
    return map(tuple, transaction.connection.execute(query))
