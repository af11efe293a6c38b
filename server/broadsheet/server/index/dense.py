"""Exact search among dense vectors, which reads most of them at a quarter of their size.

Beside the vectors as they were given lies a copy rounded to a grid of 128 levels, one byte a feature.
Rounding moves a point by a known amount, and clipping to the grid's box only brings points closer, so
the distance on the grid gives a lower bound on the true one. Only the rows that this cannot rule out
are measured in full, in float64.

For the dot product, the grid holds the vectors' directions. The bound on the angle, with a row's length,
then bounds the product, however the lengths vary.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Bytes, Doubles, Floats, Ints, Longs, Singles, aligned, round_up, scratch
from .best import vacancies
from .grid import FAR, TILE, TOP_LEVEL, normalise, place, rank, sweep
from .metrics import Metric

GRID_SAMPLE = 512
WORTH_A_TILE = 6  # fewer queries than this go faster one by one
MAX_DIMENSION = 2**16  # keeps the squared distance on the grid within int32


class Grid(NamedTuple):
    origin: Doubles  # the point at level 0
    gains: Doubles  # levels for each unit of each feature
    pitch: float  # the distance between levels


class DenseQueries(NamedTuple):
    vectors: Floats
    places: Singles  # on the grid, neither rounded nor clipped
    cells: Bytes  # rounded and clipped, padded to whole vectors
    slack: Doubles  # how far rounding moved each, in levels


def _lengths(vectors: Floats) -> Doubles:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)))


class DensePoints:
    """Checked vectors, which it keeps and never changes."""

    def __init__(self, vectors: Floats, metric: Metric) -> None:
        self.vectors, self.metric = vectors, metric
        self.size: int = vectors.shape[0]
        self.dimension: int = vectors.shape[1]
        self.scales = metric.scales(self.dimension)
        self.row_cost = 10 + self.dimension / 8  # about the nanoseconds to consider one row out of order
        # A 64-byte load runs on into the next row, where the cap is 0. A cap of 1 leaves gaps unsquared.
        self._caps = np.zeros(round_up(self.dimension, 64), np.uint8)
        self._caps[: self.dimension] = TOP_LEVEL if metric.squared else 1
        self.place_width = self.dimension + metric.dot
        self._lengths = _lengths(vectors if metric.dot else vectors[:0])
        self._longest = float(self._lengths.max(initial=0))
        self.grid = self._fit_grid()
        #: The last arguments of `place`.
        self.placing = metric.unit, metric.squared, self.grid.origin, self.grid.gains
        self.cells, slack = aligned((self.size, round_up(self.dimension, 4)), np.uint8), np.zeros(self.size)
        place(vectors, np.empty((1, self.dimension), np.float32), self.cells, slack, *self.placing)
        self._slack = float(slack.max(initial=0))  # the farthest that rounding moved any row
        #: The last arguments of `rank`.
        self.ranking = (
            vectors, self.scales, metric.unit, metric.squared, self._lengths, self.cells, self._caps,
            self.grid.pitch, self._slack,
        )  # fmt: skip

    @property
    def nbytes(self) -> int:
        return self.vectors.nbytes + self.cells.nbytes + self._lengths.nbytes

    def widen(self, vectors: Floats) -> Doubles:
        """`vectors` in float64, and of unit length for cosine."""
        wide = vectors.astype(np.float64, order="C")
        if self.metric.unit and not self.metric.dot:
            normalise(wide)
        return wide

    def _fit_grid(self) -> Grid:
        """A grid that spans all but the outliers of the widest feature."""
        sample = self.widen(self.vectors[:: self.size // GRID_SAMPLE + 1])
        if self.metric.dot:
            normalise(sample)
        columns = np.sort(sample.T if self.size else np.zeros((self.dimension, 1)))
        trim = len(sample) // 100
        if np.array_equal(columns[:, trim], columns[:, -1 - trim]):  # the outliers are all there is
            trim = 0
        low, median, high = columns[:, trim], columns[:, len(sample) // 2], columns[:, -1 - trim]
        pitch = (float(np.max((high - low) * self.scales)) or 1.0) / TOP_LEVEL
        gains = self.scales / max(pitch, 1e-100)
        # A level passes through the median, so that the zeros of sparse data need no rounding.
        below = np.round((median - (low + high) / 2) * gains + TOP_LEVEL / 2)
        origin = median - np.divide(below, gains, out=np.zeros_like(gains), where=gains > 0)
        return Grid(origin, gains, max(pitch, 1e-100))

    def places(self, vectors: Floats) -> Singles:
        """Where stored `vectors` fall on the grid, for hashing.

        For the dot product, they keep their lengths as shares of the longest, and one more feature makes
        each up to 1. A query has 0 there, so the nearer rows are those of greater product (Neyshabur and
        Srebro, 2015).
        """
        places = np.zeros((len(vectors), self.place_width), np.float32)
        place(vectors, places, np.empty((0, 0), np.uint8), np.empty(0), *self.placing)
        if self.metric.dot:
            origin, gains, pitch = self.grid
            shares = np.minimum(_lengths(vectors) / (self._longest or 1), 1)[:, None]
            places[:, :-1] = shares * places[:, :-1] + (shares - 1) * origin * gains
            places[:, -1:] = np.minimum(np.sqrt(1 - shares * shares) / pitch, 1e15)
        return places

    def queries(self, vectors: Floats) -> DenseQueries:
        places, slack = np.zeros((len(vectors), self.place_width), np.float32), np.empty(len(vectors))
        cells = np.zeros((len(vectors), len(self._caps)), np.uint8)
        place(vectors, places, cells, slack, *self.placing)
        return DenseQueries(vectors, places, cells, slack)

    def rank(self, queries: DenseQueries, rows: Ints, spans: Longs, best: Longs, k: int, exact: bool) -> int:
        """Offer query i the rows `rows[spans[i, 0]:spans[i, 1]]`, into `best[i]`. Returns their number.

        Unless `exact`, it allows for the likely effect of rounding, and not for the worst.
        """
        return rank(
            exact, self.widen(queries.vectors), queries.cells, queries.slack, rows, spans, best, k,
            scratch("gaps", self.size + 16, np.int32), np.empty(best.shape[1], np.int64), *self.ranking,
        )  # fmt: skip

    def scan(self, queries: DenseQueries, rows: Ints, k: int) -> Longs:
        """The keys of the k nearest of `rows`, for each query."""
        count = len(queries.vectors)
        best = vacancies(count, k)
        if count < WORTH_A_TILE or not self.metric.squared:
            self.rank(queries, rows, np.array([(0, len(rows))] * count), best, k, exact=True)
            return best
        cells, slack = self.cells, self._slack
        width = cells.shape[1]
        padded = np.zeros((round_up(count, TILE), width), np.uint8)
        padded[:count] = queries.cells[:, :width]
        tiles = aligned((len(padded) // TILE, TILE * width), np.uint8)
        tiles.view(np.uint32).reshape(len(tiles), -1, TILE)[:] = (
            padded.view(np.uint32).reshape(len(tiles), TILE, -1).swapaxes(1, 2)
        )
        lengths = np.square(padded, dtype=np.int32).sum(axis=1, dtype=np.int32)
        limits = np.where(np.arange(len(padded)) < count, FAR, -FAR).astype(np.int32)
        block = max(16, 2**17 // max(width, 64) // 16 * 16)
        sweep(
            self.vectors, self.scales, self.metric.unit, self._lengths, self._longest, cells, self._caps,
            self.grid.pitch, self.widen(queries.vectors), _lengths(queries.vectors), tiles, lengths,
            queries.slack + slack, limits, rows, best, k, np.empty(block, np.int32),
            np.empty(4 * TILE, np.int32),
        )  # fmt: skip
        return best
