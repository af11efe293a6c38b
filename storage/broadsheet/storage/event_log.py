"""Stored events read back as columns, for ranking."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Row, bindparam, select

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
_ROWS_AT_A_TIME = 50_000
#: Bounds the work where all of a site's readers are that busy.
_FLOODS = 3


def _columns(rows: Sequence[Row[*tuple[Any, ...]]]) -> Columns:
    reader, article, kind, feed, time = zip(*rows, strict=True) if rows else ((), (), (), (), ())
    return Columns(reader, article, kind, feed, np.array(time, np.float64) / 1e6)


def of_readers(transaction: Transaction, ids: Sequence[str], *, impressions: bool) -> Iterator[Columns]:
    """All events of these readers, in no set order."""
    query = _OF_READERS if impressions else _OF_READERS.where(events.c.kind.not_in(SHOWN_KINDS))
    for chunk in chunks(ids):
        yield _columns(transaction.connection.execute(query, {"ids": list(chunk)}).all())


def latest(transaction: Transaction, count: int, *, impressions: bool) -> Iterator[Columns]:
    """The latest timed events, newest first: `count` impressions, or `count` of the other kinds.

    A reader who fills a twentieth of them is not counted, so that a flood cannot crowd the others out.
    """
    wanted = events.c.kind.in_(SHOWN_KINDS) if impressions else events.c.kind.not_in(SHOWN_KINDS)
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
