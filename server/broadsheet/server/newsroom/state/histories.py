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
    """Gathers events, numbering their readers in `readers` as they come.

    Events on articles that are not in the article table are left out, and counted in `waiting`.
    """

    def __init__(self, articles: ArticleTable, first_readers: Sequence[str] = ()) -> None:
        self.readers = {id: number for number, id in enumerate(first_readers)}
        self.waiting = 0
        self._articles = articles
        self._feeds = {"": -1}
        self._parts: list[Log] = []

    def add(self, batches: Iterable[Columns]) -> "LogBuilder":
        numbers, feeds, rows, absent = self.readers, self._feeds, self._articles.rows, len(self._articles)
        for batch in batches:
            log = Log(
                np.array([numbers.setdefault(id, len(numbers)) for id in batch.readers], np.int32),
                np.array([rows.get(id, absent) for id in batch.articles], np.int32),
                np.array([ranking.KIND_CODES[kind] for kind in batch.kinds], np.int8),
                batch.times,
                np.array([feeds.setdefault(name, len(feeds) - 1) for name in batch.feeds], np.int32),
            )
            known = log.articles < absent
            self._parts.append(log if known.all() else log[known])
            self.waiting += len(log) - len(self._parts[-1])
        return self

    def log(self) -> Log:
        if len(self._parts) <= 1:
            return self._parts[0] if self._parts else Log.empty()
        columns = ("readers", "articles", "kinds", "times", "feeds")
        return Log(*(np.concatenate([getattr(part, name) for part in self._parts]) for name in columns))


def derive(
    transaction: Transaction, space: Space, articles: ArticleTable, ids: Sequence[str]
) -> ReaderVectors:
    """The present, projected vectors of those readers who have one, given or from their events."""
    history = LogBuilder(articles, ids).add(event_log.of_readers(transaction, ids, impressions=False))
    tastes = ranking.tastes(history.log(), articles, len(ids))
    vectors, clicks, focus = tastes.vectors, tastes.clicks.astype(np.float32), tastes.focus
    has_one = np.asarray(vectors.any(axis=1))
    for reader in readers.get(transaction, ids) if space.given else ():
        if (given := space.of_reader(reader.vector)) is not None:
            row = history.readers[reader.id]
            vectors[row] = given
            clicks[row], focus[row], has_one[row] = 0, 1, vectors[row].any() or not space.spherical
    return ReaderVectors(list(compress(ids, has_one)), vectors[has_one], clicks[has_one], focus[has_one])
