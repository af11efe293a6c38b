"""Orders matches: by BM25, with freshness and with nearness of meaning. Higher scores are better."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tantivy import Query

from broadsheet.server.words.searcher import Rows, Scores, Searcher

#: In a fusion, this many of the nearest articles gain. The first gains `_MEANING`, and the one that is
#: `_HALVED` places later half of that.
NEAREST, _MEANING, _HALVED = 100, 0.3, 20
#: Scales a score to below that of any match.
_LAST = 1e-15
#: tantivy adds float32 terms in no set order, so equal articles can differ by this share of their score.
_ROUNDING = 2e-6
#: Naming this many allowed articles to the index is quicker than passing over the others.
_FEW = 2000

#: Gives each row a factor from 0 to 1.
Freshness = Callable[[Rows], Scores]


class Scored(NamedTuple):
    rows: Rows
    scores: Scores


NONE = Scored(np.empty(0, np.int64), np.empty(0))


def freshness(born: NDArray[np.floating], now: float, weight: float, half_life: float) -> Freshness:
    """The share `weight` of a score halves with each `half_life` of the article's age, in seconds."""
    # Past 500 half-lives, scores would soon all round to 0.
    return lambda rows: 1 - weight + weight * np.exp2(np.clip((born[rows] - now) / half_life, -500, 0))


def matches(
    searcher: Searcher, query: Query, allowed: NDArray[np.bool_], wanted: int, fresh: Freshness | None
) -> Scored:
    """Allowed matches by falling BM25, as many as it takes to hold the best `wanted` once `fresh` applies."""
    depth, among = wanted + 8, None
    while True:
        rows, scores, more = searcher.best(query, depth, among)
        keep = allowed[rows]
        found = Scored(rows[keep], scores[keep])
        if not more:
            return found
        if len(found.rows) >= wanted:
            final = np.sort(found.scores * fresh(found.rows))[::-1] if fresh else found.scores
            if final[wanted - 1] > scores[-1] * (1 + _ROUNDING):
                return found
        if among is None and np.count_nonzero(allowed) <= min(_FEW, len(allowed) // 8):
            among = np.flatnonzero(allowed)
        depth *= 8


def fused(words: Scored, near: Sequence[int], matches_first: bool) -> Scored:
    """Joins matches with the rows `near` in meaning, nearest first.

    A match scores the square of its share of the best BM25, so that meaning orders those far below the best.
    `words` must have all the matches among the first `NEAREST` rows, and may repeat one. A score does not
    depend on how many more are given, so the pages of one search fit together.
    """
    shares = words.scores / (words.scores.max(initial=0) or 1)
    scores = dict(zip(words.rows.tolist(), np.square(shares).tolist(), strict=True))
    for place, row in enumerate(near):
        gain = _MEANING * _HALVED / (_HALVED + place)
        if row in scores:
            scores[row] += gain * (place < NEAREST)
        else:
            scores[row] = gain * (_LAST if matches_first or place >= NEAREST else 1)
    return Scored(np.fromiter(scores, np.int64), np.fromiter(scores.values(), np.float64))


def nearness(distance: float) -> float:
    """A positive score that falls as the distance grows, even from below 0."""
    return 1 / (1 + distance) if distance >= 0 else 1 - distance


def ordered(
    found: Scored, wanted: int, fresh: Freshness | None, ids: Sequence[str]
) -> list[tuple[int, float]]:
    """The best rows with their final scores. Ties go by id."""
    scores = found.scores * fresh(found.rows) if fresh else found.scores
    order = np.argsort(-scores)
    best: list[tuple[float, str, int]] = []
    level = np.inf
    for row, score in zip(found.rows[order].tolist(), scores[order].tolist(), strict=True):
        if score < level * (1 - _ROUNDING):
            if len(best) >= wanted:
                break
            level = score
        best.append((-level, ids[row], row))
    return [(row, -score) for score, _, row in sorted(best)[:wanted]]
