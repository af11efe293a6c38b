"""What the readers of one article go on to read."""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.jit import kernel_without_gil
from broadsheet.server.ranking.arrays import Floats, Ints, largest, run_starts, totals
from broadsheet.server.ranking.counts.activity import Clicks, decayed

SHARE, RECENT_NEXT, NEXT, LATER, EARLIER, READ_FIRST = range(6)
PAIRS = 32_768
GRAIN = 1 / 16
"""Values are multiples of this, so each is stored in a byte."""
PERIODS, PERIOD_CLICKS = 40, 80
# Clicks this far apart in one reader's history still link their articles.
REACH = 5
# Between articles this popular, a pair that nobody made is evidence too.
POPULAR_SOURCES, POPULAR_TARGETS = 128, 48
# Lifts are shrunk as if this many clicks had been both expected and seen.
PRIOR = 1.5


@dataclass(frozen=True, eq=False)
class ReadNext:
    """Pairs of entries, compressed by source, with each source's most promising targets first."""

    starts: Ints
    targets: Ints
    values: Floats
    """(pairs, 6), each on the scale of a signal: the target's SHARE of the clicks that lately followed the
    source; log lifts for reading it next (RECENT_NEXT and NEXT), LATER and EARLIER; and how many of the
    source's readers had READ it FIRST, and so could not go on to it."""


@dataclass(frozen=True, eq=False)
class Periods:
    """The recent past, cut into spells that are shorter the later they are."""

    shares: Floats
    """(entries, spells): each article's share of the spell's clicks."""
    of_clicks: Ints


def periods(clicks: Clicks, entries: Ints, size: int) -> Periods:
    """`entries` is each click's table entry, negative for none."""
    count = min(PERIODS, -(-len(clicks) // PERIOD_CLICKS))
    ago = 1 - (clicks.turns + 0.5) / max(len(clicks), 1)
    # The latest spell is about a ninth as long as the earliest.
    period = (count * (np.sqrt(1 + 80 * ago) - 1) / 8).astype(np.int64)
    shares = _by_period(entries[entries >= 0], period[entries >= 0], None, size, count)
    shares /= np.maximum(totals(period, None, count), 1)
    return Periods(shares, period)


def read_next(clicks: Clicks, entries: Ints, past: Periods, trend: Floats) -> ReadNext:
    """Each pair's clicks against what the trend of the time would have given it.

    Without that yardstick, any two articles that were popular in the same hour would look related.
    """
    size, count = past.shares.shape
    steps = [np.flatnonzero(clicks.places >= lag) for lag in range(1, REACH + 1)]
    ends = np.concatenate(steps)
    lags = np.repeat(np.arange(1, REACH + 1), [len(step) for step in steps])
    known = (entries[ends] >= 0) & (entries[ends - lags] >= 0)
    ends, lags = ends[known], lags[known]
    sources, targets = entries[ends - lags].astype(np.int64), entries[ends].astype(np.int64)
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
        leaving = _by_period(sources, past.of_clicks[ends], weights, size, count)
        _dot_rows(leaving, one, past.shares, other, expected)
        return np.log((totals(pairs, weights, len(one)) + PRIOR) / (expected + PRIOR))

    values = np.empty((len(source), 6), np.float32)
    shares = totals(forwards, fresh, len(source)) / (totals(sources, fresh, size)[source] + 3)
    values[:, RECENT_NEXT] = lift(forwards, fresh, source, target)
    values[:, NEXT] = lift(forwards, next_weights, source, target)
    values[:, LATER] = lift(forwards, later_weights, source, target)
    values[:, EARLIER] = lift(backwards, later_weights, target, source)
    weights = decayed(clicks.ages, 8)
    readers = totals(entries[entries >= 0], weights[entries >= 0], size)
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


def _by_period(entries: Ints, period: Ints, weights: Floats | None, size: int, count: int) -> Floats:
    cells = entries.astype(np.int64) * count + period
    return totals(cells, weights, size * count).reshape(size, count).astype(np.float32)


@kernel_without_gil
def _dot_rows(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints, out: Floats) -> None:
    for i in range(len(out)):
        one, other, total = left_rows[i], right_rows[i], np.float32(0)
        for j in range(left.shape[1]):
            total += left[one, j] * right[other, j]
        out[i] = total
