"""What the readers of one article go on to read."""

from dataclasses import dataclass

import numba
import numpy as np

from broadsheet.server.ranking.activity import Clicks, decayed
from broadsheet.server.ranking.arrays import Floats, Ints, largest, run_starts, totals

SHARE, RECENT_NEXT, NEXT, LATER, EARLIER, READ_FIRST = range(6)
PAIRS = 32_768
GRAIN = 1 / 16
"""Values are multiples of this, so each is stored in a byte."""
SPELLS, SPELL_CLICKS = 40, 80
# Clicks this far apart in one reader's history still link their articles.
REACH = 5
# Between articles this popular, a pair that nobody made is evidence too.
POPULAR_SOURCES, POPULAR_TARGETS = 128, 48
# Lifts are shrunk as if this many clicks had been both expected and seen.
PRIOR = 1.5


@dataclass(frozen=True, eq=False)
class ReadNext:
    """Pairs of table rows, compressed by source, with each source's most promising targets first."""

    starts: Ints
    targets: Ints
    values: Floats
    """(pairs, 6), each on the scale of a signal: the target's SHARE of the clicks that lately followed the
    source; log lifts for reading it next (RECENT_NEXT and NEXT), LATER and EARLIER; and how many of the
    source's readers had READ it FIRST, and so could not go on to it."""


@dataclass(frozen=True, eq=False)
class Spells:
    """The recent past, cut into spells that are shorter the later they are."""

    shares: Floats
    """(rows, spells): each article's share of the spell's clicks."""
    of_clicks: Ints


def spells(clicks: Clicks, rows: Ints, size: int) -> Spells:
    """`rows` is each click's table row, negative for none."""
    count = min(SPELLS, -(-len(clicks) // SPELL_CLICKS))
    ago = 1 - (clicks.turns + 0.5) / max(len(clicks), 1)
    # The latest spell is about a ninth as long as the earliest.
    spell = (count * (np.sqrt(1 + 80 * ago) - 1) / 8).astype(np.int64)
    shares = _by_spell(rows[rows >= 0], spell[rows >= 0], None, size, count)
    shares /= np.maximum(totals(spell, None, count), 1)
    return Spells(shares, spell)


def read_next(clicks: Clicks, rows: Ints, past: Spells, trend: Floats) -> ReadNext:
    """Each pair's clicks against what the trend of the time would have given it.

    Without that yardstick, any two articles that were popular in the same hour would look related.
    """
    size, count = past.shares.shape
    steps = [np.flatnonzero(clicks.places >= lag) for lag in range(1, REACH + 1)]
    ends = np.concatenate(steps)
    lags = np.repeat(np.arange(1, REACH + 1), [len(step) for step in steps])
    known = (rows[ends] >= 0) & (rows[ends - lags] >= 0)
    ends, lags = ends[known], lags[known]
    sources, targets = rows[ends - lags].astype(np.int64), rows[ends].astype(np.int64)
    direct = (lags == 1) & ~clicks.opening[ends]
    fresh = decayed(clicks.ages, 2)[ends] * direct
    next_weights = decayed(clicks.ages, 16)[ends] * direct
    later_weights = decayed(clicks.ages, 128)[ends]

    keys = sources * size + targets
    popular = largest(totals(sources, next_weights, size), POPULAR_SOURCES)[:, None] * size
    popular = (popular + largest(trend, POPULAR_TARGETS)).ravel() if len(keys) else keys
    everything = np.concatenate([keys, targets * size + sources, popular])
    order = np.argsort(everything)
    firsts = run_starts(everything[order])
    pair = np.empty(len(everything), np.int64)
    pair[order] = np.cumsum(firsts) - 1
    source, target = np.divmod(everything[order[firsts]], max(size, 1))
    forwards, backwards = pair[: len(keys)], pair[len(keys) : 2 * len(keys)]

    def lift(pairs: Ints, weights: Floats, one: Ints, other: Ints) -> Floats:
        expected = np.zeros(len(one), np.float32)
        leaving = _by_spell(sources, past.of_clicks[ends], weights, size, count)
        _dot_rows(leaving, one, past.shares, other, expected)
        return np.log((totals(pairs, weights, len(one)) + PRIOR) / (expected + PRIOR))

    values = np.empty((len(source), 6), np.float32)
    shares = totals(forwards, fresh, len(source)) / (totals(sources, fresh, size)[source] + 3)
    values[:, RECENT_NEXT] = lift(forwards, fresh, source, target)
    values[:, NEXT] = lift(forwards, next_weights, source, target)
    values[:, LATER] = lift(forwards, later_weights, source, target)
    values[:, EARLIER] = lift(backwards, later_weights, target, source)
    weights = decayed(clicks.ages, 8)
    readers = totals(rows[rows >= 0], weights[rows >= 0], size)
    values[:, READ_FIRST] = np.sqrt(totals(backwards, weights[ends], len(source)) / (readers[source] + 3))
    values[:, SHARE] = np.log1p(200 * shares)

    lifts = values[:, NEXT] + values[:, LATER] + values[:, EARLIER] / 2
    promise = np.log(np.exp(trend[target] + lifts) + shares)
    matter = np.log(np.abs(lifts) + 1e-3) + promise / 2 + np.log1p(totals(sources, None, size))[source] / 4
    kept = largest(np.where(source == target, -np.inf, matter), PAIRS)
    kept = kept[source[kept] != target[kept]]
    kept = kept[np.argsort(source[kept] * 1000.0 - promise[kept])]
    starts = np.searchsorted(source[kept], np.arange(size + 1))
    values = np.clip(np.rint(values[kept] / GRAIN), -127, 127) * np.float32(GRAIN)
    return ReadNext(starts.astype(np.int32), target[kept].astype(np.int16), values)


def _by_spell(rows: Ints, spell: Ints, weights: Floats | None, size: int, count: int) -> Floats:
    cells = rows.astype(np.int64) * count + spell
    return totals(cells, weights, size * count).reshape(size, count).astype(np.float32)


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _dot_rows(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints, out: Floats) -> None:
    for i in range(len(out)):
        one, other, total = left_rows[i], right_rows[i], np.float32(0)
        for j in range(left.shape[1]):
            total += left[one, j] * right[other, j]
        out[i] = total
