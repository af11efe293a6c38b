"""Stored events read back as columns, for ranking."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, Select, bindparam, select

from broadsheet.model.kinds import SHOWN_KINDS
from broadsheet.storage.columns import microseconds
from broadsheet.storage.schema import events
from broadsheet.storage.transaction import Transaction, chunks


class Columns(NamedTuple):
    """Events side by side. `times` are Unix seconds, never later than receipt, and NaN where unknown."""

    readers: Sequence[str]
    articles: Sequence[str]
    kinds: Sequence[str]
    feeds: Sequence[str]
    times: NDArray[np.float64]


_COLUMNS = select(
    events.c.reader, events.c.article, events.c.kind, events.c.feed, microseconds(events.c.counted)
)
_OF_READERS = _COLUMNS.where(events.c.reader.in_(bindparam("ids", expanding=True)))
_ROWS_AT_A_TIME = 20_000


def _columns(rows: Sequence[Row[*tuple[Any, ...]]]) -> Columns:
    reader, article, kind, feed, time = zip(*rows, strict=True) if rows else ((), (), (), (), ())
    return Columns(reader, article, kind, feed, np.array(time, np.float64) / 1e6)


def of_readers(transaction: Transaction, ids: Sequence[str], *, impressions: bool) -> Iterator[Columns]:
    """All events of these readers, in no set order."""
    query = _OF_READERS if impressions else _OF_READERS.where(events.c.kind.not_in(SHOWN_KINDS))
    for chunk in chunks(ids):
        yield _columns(transaction.connection.execute(query, {"ids": list(chunk)}).all())


def latest(
    transaction: Transaction, count: int, version: int, *, shown: bool, since: float = -math.inf
) -> Iterator[Columns]:
    """Up to `count` timed events as of a version, newest first: impressions, or else the other kinds.

    None is from before `since`, in Unix seconds, which spares a search through all that a site has stored.
    """
    time, is_shown = microseconds(events.c.counted), events.c.kind.in_(SHOWN_KINDS)
    # The sum keeps the planner from taking the index of versions, and sorting every event.
    query = _COLUMNS.where(is_shown if shown else ~is_shown, events.c.version + 0 <= version)
    query = query.where(time >= math.floor(max(since * 1e6, -(2.0**62))))
    return _batches(transaction, query.order_by(events.c.counted.desc()).limit(count))


def between(transaction: Transaction, after: int, version: int) -> Iterator[Columns]:
    """The events that were stored after one version and up to another, in no set order."""
    return _batches(transaction, _COLUMNS.where(events.c.version > after, events.c.version <= version))


def everything(transaction: Transaction) -> Iterator[Columns]:
    """All events, in no set order."""
    return _batches(transaction, _COLUMNS)


def _batches(transaction: Transaction, query: Select[*tuple[Any, ...]]) -> Iterator[Columns]:
    with transaction.connection.execute(query.execution_options(yield_per=_ROWS_AT_A_TIME)) as result:
        yield from map(_columns, result.partitions())
