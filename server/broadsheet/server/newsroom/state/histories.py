"""Stored events as the arrays that ranking takes, and the reader vectors that they give."""

from collections.abc import Iterable, Sequence
from itertools import compress, repeat

import numpy as np

from broadsheet.server import ranking
from broadsheet.server.newsroom.state.space import Space
from broadsheet.server.ranking import ArticleTable, Log
from broadsheet.server.ranking.arrays import Ints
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
        absent = len(self.articles)
        rows = list(map(self.articles.rows.get, batch.articles, repeat(absent)))
        log = Log(
            _numbered(batch.readers, self.readers, 0),
            np.array(rows, np.int32),
            np.fromiter(map(ranking.KIND_CODES.__getitem__, batch.kinds), np.int8),
            batch.times,
            _numbered(batch.feeds, self._feeds, -1),
        )
        if max(rows, default=-1) < absent:
            return log
        self.waiting.update(compress(batch.articles, (log.articles >= absent).tolist()))
        return log[log.articles < absent]

    def log(self, batches: Iterable[Columns]) -> Log:
        return Log.joined([self.convert(batch) for batch in batches])


def _numbered(names: Sequence[str], numbers: dict[str, int], first: int) -> Ints:
    for name in dict.fromkeys(names):
        numbers.setdefault(name, first + len(numbers))
    return np.fromiter(map(numbers.__getitem__, names), np.int32)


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
