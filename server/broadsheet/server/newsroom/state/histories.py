"""Stored events as the arrays that ranking takes, and the reader vectors that they give."""

from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from broadsheet.server import ranking
from broadsheet.server.newsroom.state.space import Space
from broadsheet.server.ranking import ArticleTable, Log
from broadsheet.storage import Transaction, event_log, readers
from broadsheet.storage.event_log import Columns
from broadsheet.storage.reader_vectors import ReaderVectors


class LogBuilder:
    """Turns stored events into a `Log`, numbering their readers in `readers` as they come.

    Events on articles that are not in the table are left out, and those articles' ids kept in `waiting`.
    """

    def __init__(self, articles: ArticleTable, first_readers: Sequence[str] = ()) -> None:
        self.articles = articles
        self.readers = {id: number for number, id in enumerate(first_readers)}
        self.waiting: set[str] = set()
        self._feeds = {"": -1}

    def convert(self, batch: Columns) -> Log:
        numbers, feeds, rows, absent = self.readers, self._feeds, self.articles.rows, len(self.articles)
        found, kinds = [rows.get(id, absent) for id in batch.articles], ranking.KIND_CODES
        log = Log(
            np.array([numbers.setdefault(id, len(numbers)) for id in batch.readers], np.int32),
            np.array(found, np.int32),
            np.array([kinds[kind] for kind in batch.kinds], np.int8),
            batch.times,
            np.array([feeds.setdefault(name, len(feeds) - 1) for name in batch.feeds], np.int32),
        )
        if max(found, default=-1) < absent:
            return log
        self.waiting.update(compress(batch.articles, (log.articles >= absent).tolist()))
        return log[log.articles < absent]

    def log(self, batches: Iterable[Columns]) -> Log:
        return Log.joined([self.convert(batch) for batch in batches])


def derive(
    transaction: Transaction, space: Space, articles: ArticleTable, ids: Sequence[str]
) -> ReaderVectors:
    """The present, projected vectors of those readers who have one, given or from their events."""
    history = LogBuilder(articles, ids)
    log = history.log(event_log.of_readers(transaction, ids, impressions=False))
    tastes = ranking.tastes(log, articles, len(ids))
    vectors, clicks, focus = tastes.vectors, tastes.clicks.astype(np.float32), tastes.focus
    has_one = np.asarray(vectors.any(axis=1))
    for reader in readers.get(transaction, ids) if space.given else ():
        if (given := space.of_reader(reader.vector)) is not None:
            row = history.readers[reader.id]
            vectors[row] = given
            clicks[row], focus[row], has_one[row] = 0, 1, vectors[row].any() or not space.spherical
    return ReaderVectors(list(compress(ids, has_one)), vectors[has_one], clicks[has_one], focus[has_one])
