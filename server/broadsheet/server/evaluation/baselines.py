"""The plain lists that a site could serve instead."""

import numpy as np

from broadsheet.server.ranking import ArticleTable, EditionSet, Log, Profile
from broadsheet.server.ranking.arrays import NO_ROWS, Floats, Ints, Mask, largest
from broadsheet.server.ranking.counts.read_next import SHARE

HALF_LIVES = tuple(45.0 * 2**step for step in range(14))
"""Seconds, from under a minute to four days."""
DEPTH = 500


class Trending:
    """Each article's clicks, decayed by the wall clock at each of HALF_LIVES. Logs, so none underflows."""

    def __init__(self, clicks: Log, size: int) -> None:
        self._clicks, self._end = clicks, 0
        self.scores = np.full((len(HALF_LIVES), size), -np.inf)

    def lists(self, now: float, articles: ArticleTable, eligible: Mask) -> list[Ints]:
        """The best DEPTH rows at each half-life. `now` must not go back."""
        end = int(np.searchsorted(self._clicks.times, now))
        new, self._end = self._clicks[self._end : end], end
        for scores, half_life in zip(self.scores, HALF_LIVES, strict=True):
            np.logaddexp2.at(scores, new.articles, (new.times - self._clicks.times[:1]) / half_life)
        rows = np.flatnonzero(eligible & (self.scores[0] > -np.inf)).astype(np.int32)
        return [rows[articles.best(rows, scores[rows], DEPTH)] for scores in self.scores]


class Exact:
    """Exact search among the eligible articles. Of two that are as near, the newer wins."""

    def __init__(self, articles: ArticleTable) -> None:
        self._order = np.argsort(articles.born, kind="stable").astype(np.int32)
        self._vectors = articles.vectors[self._order]
        halves = np.einsum("ij,ij->i", self._vectors, self._vectors) / 2
        self._offsets = np.where(halves > 0, -halves, -np.inf)

    def search(self, queries: Floats, counts: list[int], eligible: Mask) -> list[Ints]:
        """For each query, up to its count of rows, nearest first."""
        wanted = eligible[self._order]
        end = len(wanted) - int(wanted[::-1].argmax()) if wanted.any() else 0
        offsets = np.where(wanted[:end], self._offsets[:end], -np.inf) + np.arange(end) * 1e-12
        found = []
        for start in range(0, len(queries), 256):
            products = queries[start : start + 256] @ self._vectors[:end].T
            for entry, count in zip(products, counts[start:], strict=False):
                scores = entry + offsets
                best = largest(scores, count)
                best = best[np.argsort(-scores[best])]
                found.append(self._order[best[scores[best] > -np.inf]])
        return found


def read_next_alone(profile: Profile, editions: EditionSet) -> Ints:
    """What others most often read straight after this reader's last article."""
    if not len(profile.recent) or (entry := editions.lookups.entries[profile.recent[0]]) < 0:
        return NO_ROWS
    pairs = slice(editions.read_next.starts[entry], editions.read_next.starts[entry + 1])
    shares = editions.read_next.values[pairs, SHARE]
    order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]
    return editions.rows[editions.read_next.targets[pairs][order]]
