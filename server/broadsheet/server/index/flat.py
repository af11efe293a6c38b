"""Flat search, and with it all that the indexes share: checking, rare filters and the form of an answer."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, TypeAlias

import numpy as np

from broadsheet.model.errors import InvalidArgument

from .best import MAX_ROWS, unpack
from .dense import MAX_DIMENSION, DensePoints
from .jit import Doubles, Longs, aligned
from .metrics import Metric, Vectors, Weights
from .sets import SetPoints
from .subset import Subset

Points: TypeAlias = DensePoints | SetPoints


@dataclass
class Work:
    """Counts that searches add to."""

    candidates: int = 0  # rows whose code or vector was compared with a query
    ranked: int = 0  # of those, the rows whose vector LSH went on to compare
    scans: int = 0  # queries for which LSH scanned all codes
    cost: float = 0.0  # LSH's estimate of the nanoseconds spent, by which it tunes


def check_whole(value: Any, field: str, least: int, most: float = np.inf) -> int:
    if not isinstance(value, int | Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        bounds = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise InvalidArgument(f"{field}: expected a whole number {bounds}, but got {value!r}")
    return int(value)


def check_alpha(alpha: Any) -> float:
    if not isinstance(alpha, float | Real) or not 1 <= float(alpha) < np.inf:
        raise InvalidArgument(f"alpha: expected a finite number of at least 1, but got {alpha!r}")
    return float(alpha)


def store_points(vectors: Vectors, metric: Metric) -> Points:
    """Check `vectors` and take a copy of them."""
    checked = metric.check(vectors, "vectors")
    if metric.on_sets:
        return keep_points(checked, metric)
    copy = aligned(checked.shape, checked.dtype)
    copy[:] = checked
    return keep_points(copy, metric)


def keep_points(checked: Any, metric: Metric) -> Points:
    """Takes over vectors that are checked and, if dense, `aligned`."""
    size, dimension = checked.shape
    if size > MAX_ROWS:
        raise InvalidArgument(f"vectors: an index holds at most {MAX_ROWS:,}, but got {size:,}")
    if metric.on_sets:
        return SetPoints(checked, metric)
    if dimension > MAX_DIMENSION:
        raise InvalidArgument(
            f"vectors: {metric.name} takes at most {MAX_DIMENSION:,} dimensions; reduce them"
        )
    return DensePoints(checked, metric)


class Index:
    """An index over fixed vectors. It never changes, and any number of threads may search it at once."""

    kind: ClassVar[str]
    mode = "scanned all vectors"
    approximate: ClassVar[bool] = False  # even with an alpha of 1
    rare_share: ClassVar[float] = (
        1.0  # a filter that matches no more than this is served by scanning its matches
    )

    def __init__(
        self, vectors: Vectors | Points, metric: str = "euclidean", *, weights: Weights = None
    ) -> None:
        """Index a copy of `vectors`, shape (n, d): any numeric type, or SciPy sparse."""
        if not isinstance(vectors, DensePoints | SetPoints):  # which indexes share, with their metric
            vectors = store_points(vectors, Metric(metric, weights))
        self.points: Any = vectors
        self.metric: Metric = vectors.metric
        self.everything = Subset(np.ones(len(self), np.bool_))

    def __len__(self) -> int:
        return int(self.points.size)

    @property
    def nbytes(self) -> int:
        """Memory held, the index's own copy of the vectors included."""
        return int(self.points.nbytes) + self.everything.mask.nbytes

    def search(
        self, queries: Vectors, k: int = 10, alpha: float = 1.0, *, work: Work | None = None
    ) -> tuple[Doubles, Longs]:
        """The nearest rows to each query, as `(distances, rows)`.

        Both have shape (queries, min(k, n)), nearest first and ties by row. A lone vector counts as one
        query. With `alpha` above 1, the KD-tree may return an i-th answer up to `alpha` times as far as
        the true i-th; the other indexes ignore it.
        """
        checked = self.metric.check(queries, "queries", self.points.dimension)
        return self.among(
            self.everything, checked, check_whole(k, "k", 1), check_alpha(alpha), work or Work()
        )

    def among(
        self, subset: Subset, queries: Any, k: int, alpha: float, work: Work, exact: bool = False
    ) -> tuple[Doubles, Longs]:
        """`search` within a subset of the rows, for arguments that are already checked."""
        count, k = queries.shape[0], min(k, subset.size)
        if not count or not k:
            return np.empty((count, k)), np.empty((count, k), np.int64)
        if subset.size <= self.rare_share * len(self) or (exact and self.approximate):
            best = self._scan(subset, queries, k, work)
        else:
            best = self._nearest(subset, queries, k, 1.0 if exact else alpha, work)
        reduced, rows = unpack(best, k)
        return self.metric.distances(reduced), rows

    def _nearest(self, subset: Subset, queries: Any, k: int, alpha: float, work: Work) -> Longs:
        """At least k sorted keys for each query."""
        return self._scan(subset, queries, k, work)

    def _scan(self, subset: Subset, queries: Any, k: int, work: Work) -> Longs:
        work.candidates += subset.size * queries.shape[0]
        best: Longs = self.points.scan(self.points.queries(queries), subset.rows, k)
        return best


class Flat(Index):
    """Exact search by one sweep over all the vectors."""

    kind = "flat"
