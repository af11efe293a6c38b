"""Exact search among dense vectors, which reads most of them at a quarter of their size.

Beside the vectors as they were given lies a copy rounded to a grid of 128 levels, one byte a feature.
Rounding moves a point by a known amount, and clipping to the grid's box only brings points closer, so
the distance on the grid gives a lower bound on the true one. Only the rows that this cannot rule out
are measured in full, in float64.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from .best import ROW_BITS, ROW_MASK, VACANT, ceiling, keep, pack, vacancies
from .jit import Bytes, Doubles, Floats, Ints, Longs, Singles, aligned, kernel, round_up, scratch, step
from .metrics import COSINE_FLOOR, Metric
from .simd import (
    at_most,
    dot4,
    lesser,
    load,
    lowest_bit,
    magnitude,
    prefetch,
    splat,
    splat4,
    square,
    store,
    totals,
)

TOP_LEVEL = 127
GRID_SAMPLE = 512
TILE = 32  # queries that a sweep takes at once
WORTH_A_TILE = 6  # fewer queries than this go faster one by one
MAX_DIMENSION = 2**16  # keeps the squared distance on the grid within int32
FAR = 2**31 - 1


class Grid(NamedTuple):
    origin: Doubles  # the point at level 0
    gains: Doubles  # levels for each unit of each feature
    pitch: float  # the distance between levels


class DenseQueries(NamedTuple):
    vectors: Doubles  # of unit length for cosine
    places: Singles  # on the grid, neither rounded nor clipped
    cells: Bytes  # rounded and clipped, padded to whole vectors
    slack: Doubles  # how far rounding moved each, in levels


class DensePoints:
    """Checked vectors, which it keeps and never changes."""

    def __init__(self, vectors: Floats, metric: Metric) -> None:
        self.vectors, self.metric = vectors, metric
        self.size, self.dimension = vectors.shape
        self.scales = metric.scales(self.dimension)
        # A 64-byte load runs on into the next row. The cap is 0 there, and 1 where differences are not squared.
        self._caps = np.zeros(round_up(self.dimension, 64), np.uint8)
        self._caps[: self.dimension] = TOP_LEVEL if metric.squared else 1

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + (self.rounded[0].nbytes if "rounded" in vars(self) else 0)

    @property
    def row_cost(self) -> float:
        """About how many nanoseconds it takes to consider one row out of order."""
        return 3 + self.dimension / 20

    def normalise(self, vectors: Floats) -> Doubles:
        """`vectors` in float64, and of unit length for cosine."""
        wide = vectors.astype(np.float64, order="C")
        if self.metric.unit:
            _normalise(wide)
        return wide

    @cached_property
    def grid(self) -> Grid:
        """A grid that spans all but the outliers of the widest feature."""
        sample = self.normalise(self.vectors[:: self.size // GRID_SAMPLE + 1])
        columns = np.sort(sample.T if self.size else np.zeros((self.dimension, 1)))
        trim = len(sample) // 100
        low, median, high = columns[:, trim], columns[:, len(sample) // 2], columns[:, -1 - trim]
        pitch = max(float(np.max((high - low) * self.scales)), 1e-100) / TOP_LEVEL
        gains = self.scales / pitch
        # A level passes through the median, so that the zeros of sparse data need no rounding.
        below = np.round((median - (low + high) / 2) * gains + TOP_LEVEL / 2)
        return Grid(median - np.divide(below, gains, out=np.zeros_like(gains), where=gains > 0), gains, pitch)

    @cached_property
    def rounded(self) -> tuple[Bytes, float]:
        """Every row's cell, and the farthest that rounding moved any."""
        cells = aligned((self.size, round_up(self.dimension, 4)), np.uint8)
        slack = np.zeros(self.size)
        self._place(self.vectors, np.empty((1, self.dimension), np.float32), cells, slack)
        return cells, float(slack.max(initial=0))

    def queries(self, vectors: Floats) -> DenseQueries:
        count = len(vectors)
        queries = DenseQueries(
            self.normalise(vectors),
            np.empty((count, self.dimension), np.float32),
            np.zeros((count, len(self._caps)), np.uint8),
            np.empty(count),
        )
        self._place(vectors, *queries[1:])
        return queries

    def places(self, vectors: Floats) -> Singles:
        """Where `vectors` fall on the grid."""
        places = np.empty(vectors.shape, np.float32)
        self._place(vectors, places, np.empty((0, 0), np.uint8), np.empty(0))
        return places

    def _place(self, vectors: Floats, places: Singles, cells: Bytes, slack: Doubles) -> None:
        origin, gains, _ = self.grid
        _place(vectors, self.metric.unit, self.metric.squared, origin, gains, places, cells, slack)

    def rank(
        self, queries: DenseQueries, rows: Ints, spans: Longs, best: Longs, k: int, approximate: bool = False
    ) -> int:
        """Offer query i the rows `rows[spans[i, 0]:spans[i, 1]]`, into `best[i]`. Returns their number.

        Rounding errors point every way, so their effect on a distance is about 1/√d of the worst case.
        An `approximate` ranking allows for only four times that.
        """
        cells, slack = self.rounded
        caution = min(4 / self.dimension**0.5, 1.0) if approximate else 1.0
        return _rank(
            self.vectors, self.scales, self.metric.unit, self.metric.squared, cells, self._caps, self.grid.pitch,
            slack, caution, queries.vectors, queries.cells, queries.slack, rows, spans, best, k,
            scratch("gaps", self.size + 16, np.int32), np.empty(best.shape[1], np.int64),
        )  # fmt: skip

    def scan(self, queries: DenseQueries, rows: Ints, k: int) -> Longs:
        """The keys of the k nearest of `rows`, for each query."""
        count = len(queries.vectors)
        best = vacancies(count, k)
        if count < WORTH_A_TILE or not self.metric.squared:
            self.rank(queries, rows, np.array([(0, len(rows))] * count), best, k)
            return best
        cells, slack = self.rounded
        width = cells.shape[1]
        padded = np.zeros((round_up(count, TILE), width), np.uint8)
        padded[:count] = queries.cells[:, :width]
        tiles = aligned((len(padded) // TILE, TILE * width), np.uint8)
        tiles[:] = padded.reshape(-1, TILE, width // 4, 4).swapaxes(1, 2).reshape(tiles.shape)
        lengths = np.square(padded, dtype=np.int32).sum(axis=1, dtype=np.int32)
        limits = np.where(np.arange(len(padded)) < count, FAR, -FAR).astype(np.int32)
        _sweep(
            self.vectors, self.scales, self.metric.unit, cells, self._caps, self.grid.pitch, queries.vectors, tiles,
            lengths, queries.slack + slack, limits, rows, best, k,
            np.empty(max(16, 2**17 // width // 16 * 16), np.int32), np.empty(4 * TILE, np.int32),
        )  # fmt: skip
        return best


@step
def _inverse_length(vectors: Floats, row: int) -> float:
    length = 0.0
    for j in range(vectors.shape[1]):
        length += np.float64(vectors[row, j]) * np.float64(vectors[row, j])
    return 1 / np.sqrt(length)  # type: ignore[no-any-return]


@kernel
def _normalise(vectors: Doubles) -> None:
    for row in range(len(vectors)):
        factor = _inverse_length(vectors, row)
        for j in range(vectors.shape[1]):
            vectors[row, j] *= factor


@kernel
def _place(
    vectors: Floats, unit: bool, squared: bool, origin: Doubles, gains: Doubles, places: Singles, cells: Bytes,
    slack: Doubles,
) -> None:  # fmt: skip
    """Put `vectors` on the grid. If `places` has one row, it serves as scratch for all of them."""
    for row in range(len(vectors)):
        factor = _inverse_length(vectors, row) if unit else 1.0
        place = places[min(row, len(places) - 1)]
        for j in range(len(place)):
            place[j] = min(max((vectors[row, j] * factor - origin[j]) * gains[j], -1e15), 1e15)
        if not len(cells):
            continue
        cell, moved = cells[row], np.float32(0)
        for j in range(len(place)):
            clipped = min(max(place[j], np.float32(0)), np.float32(TOP_LEVEL))
            level = np.int32(clipped + np.float32(0.5))
            cell[j] = level
            error = abs(clipped - np.float32(level))
            moved += error * error if squared else error
        slack[row] = (np.sqrt(moved) if squared else moved) * 1.001 + 1e-5 * len(
            place
        )  # and float32's own error


@step
def _measure(vectors: Floats, row: int, query: Doubles, scales: Doubles, unit: bool, squared: bool) -> int:
    """The key of one row, from its reduced distance in full."""
    factor = _inverse_length(vectors, row) if unit else 1.0
    reduced = 0.0
    for j in range(len(query)):
        gap = (vectors[row, j] * factor - query[j]) * scales[j]
        reduced += gap * gap if squared else abs(gap)
    return pack(reduced + (COSINE_FLOOR if unit else 0.0), row)


@step
def _limit(key: int, pitch: float, slack: float, squared: bool) -> int:
    """The largest reduced distance on the grid at which a row could still beat `key`."""
    levels = (np.sqrt(ceiling(key)) if squared else ceiling(key)) / pitch + slack
    return int(min(levels * levels if squared else levels, FAR))


@kernel
def _rank(
    vectors: Floats, scales: Doubles, unit: bool, squared: bool, cells: Bytes, caps: Bytes, pitch: float,
    row_slack: float, caution: float, queries: Doubles, query_cells: Bytes, query_slack: Doubles, rows: Ints,
    spans: Longs, best: Longs, k: int, gaps: Ints, likely: Longs,
) -> int:  # fmt: skip
    width, zero = cells.shape[1], splat(np.int32(0))
    sums, offered = square(zero), 0
    for q in range(len(queries)):
        mine, cell, answers = rows[spans[q, 0] : spans[q, 1]], query_cells[q], best[q]
        last = len(mine) - 1
        offered += len(mine)
        for i in range(len(likely)):
            likely[i] = VACANT
        limit = FAR
        for start in range(0, len(mine), 16):
            for i in range(16):
                at, ahead = mine[min(start + i, last)] * width, mine[min(start + i + 16, last)] * width
                lanes = zero
                for j in range(0, width, 64):
                    prefetch(cells, ahead + j)
                    gap = magnitude(load(cells, at + j) - load(cell, j))
                    lanes = dot4(lanes, gap, lesser(gap, load(caps, j)))
                store(sums, 16 * i, lanes)
            block = totals(sums, 0)
            store(gaps, start, block)
            hits = at_most(block, splat(np.int32(limit)))
            while hits:
                i = start + lowest_bit(hits)
                hits &= hits - 1
                if i <= last:
                    keep(likely, np.int64(gaps[i]) << ROW_BITS | i)
                    limit = min(likely[k - 1] >> ROW_BITS, FAR) - 1

        # Measuring the likeliest rows first leaves a limit that rules out nearly all of the others.
        found = min(k, len(mine))
        for i in range(found):
            for j in range(0, vectors.shape[1], 16):
                prefetch(vectors, mine[likely[i] & ROW_MASK] * vectors.shape[1] + j)
        for i in range(found):
            at = likely[i] & ROW_MASK
            keep(answers, _measure(vectors, mine[at], queries[q], scales, unit, squared))
            gaps[at] = -1
        slack = (row_slack + query_slack[q]) * caution
        limit = _limit(answers[k - 1], pitch, slack, squared)
        for start in range(0, len(mine), 16):
            hits = at_most(load(gaps, start), splat(np.int32(limit)))
            while hits:
                i = start + lowest_bit(hits)
                hits &= hits - 1
                if i <= last and gaps[i] >= 0:
                    key = _measure(vectors, mine[i], queries[q], scales, unit, squared)
                    if key < answers[k - 1]:
                        keep(answers, key)
                        limit = _limit(answers[k - 1], pitch, slack, squared)
    return offered


@kernel
def _sweep(
    vectors: Floats, scales: Doubles, unit: bool, cells: Bytes, caps: Bytes, pitch: float, queries: Doubles,
    tiles: Bytes, query_lengths: Ints, slack: Doubles, limits: Ints, rows: Ints, best: Longs, k: int,
    lengths: Ints, gaps: Ints,
) -> None:  # fmt: skip
    """A matrix product on the grid, four rows by one tile of queries at a time, in cache-sized blocks.

    A tile holds its queries side by side, four features of each and then the next four, so that every
    lane belongs to one query. `limits` are on |row|² - 2 row·query.
    """
    width, zero = cells.shape[1], splat(np.int32(0))
    sums = square(zero)
    for first in range(0, len(rows), len(lengths)):
        block = rows[first : first + len(lengths)]
        last = len(block) - 1
        for start in range(0, len(block), 16):
            for i in range(16):
                lanes = zero
                for j in range(0, width, 64):
                    cell = lesser(load(cells, block[min(start + i, last)] * width + j), load(caps, j))
                    lanes = dot4(lanes, cell, cell)
                store(sums, 16 * i, lanes)
            store(lengths, start, totals(sums, 0))

        for t in range(len(tiles)):
            tile = tiles[t]
            for i in range(0, len(block), 4):
                a, b = block[i] * width, block[min(i + 1, last)] * width
                c, d = block[min(i + 2, last)] * width, block[min(i + 3, last)] * width
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zero
                for j in range(0, width, 4):
                    left, right = load(tile, TILE * j), load(tile, TILE * j + 64)
                    four = splat4(cells, a + j)
                    a0, a1 = dot4(a0, four, left), dot4(a1, four, right)
                    four = splat4(cells, b + j)
                    b0, b1 = dot4(b0, four, left), dot4(b1, four, right)
                    four = splat4(cells, c + j)
                    c0, c1 = dot4(c0, four, left), dot4(c1, four, right)
                    four = splat4(cells, d + j)
                    d0, d1 = dot4(d0, four, left), dot4(d1, four, right)
                dots = (a0, a1, b0, b1, c0, c1, d0, d1)
                hits = 0
                for j in range(8):
                    gap = splat(lengths[i + j // 2]) - dots[j] - dots[j]
                    store(gaps, 16 * j, gap)
                    hits |= at_most(gap, load(limits, TILE * t + 16 * (j & 1)))
                if not hits:
                    continue
                for j in range(2 * min(4, len(block) - i)):
                    base = TILE * t + 16 * (j & 1)
                    hits = at_most(load(gaps, 16 * j), load(limits, base))
                    while hits:
                        q = base + lowest_bit(hits)
                        hits &= hits - 1
                        key = _measure(vectors, block[i + j // 2], queries[q], scales, unit, True)
                        if key < best[q, k - 1]:
                            keep(best[q], key)
                            limits[q] = _limit(best[q, k - 1], pitch, slack[q], True) - query_lengths[q]
