"""Flat search, and with it all that the indexes share: rare filters and the form of an answer."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .arrays import Doubles, Longs
from .best import unpack
from .checks import check_alpha, check_whole
from .metrics import Metric, Vectors, Weights
from .points import Points, store_points
from .subset import Subset


@dataclass
class Work:
    """Counts that searches add to."""

    candidates: int = 0  # rows whose code or vector was compared with a query
    ranked: int = 0  # of those, the rows whose vector LSH went on to compare
    scans: int = 0  # queries for which LSH scanned all codes
    cost: float = 0.0  # LSH's estimate of the nanoseconds spent, by which it tunes


class Index:
    """An index over fixed vectors. It never changes, and any number of threads may search it at once."""

    kind: ClassVar[str]
    mode = "scanned all vectors"
    approximate: ClassVar[bool] = False  # even with an alpha of 1
    #: A filter that matches no more than this share of the rows is served by scanning its matches.
    rare_share: ClassVar[float] = 1.0

    def __init__(
        self, vectors: Vectors | Points, metric: str = "euclidean", *, weights: Weights = None
    ) -> None:
        """Index a copy of `vectors`, shape (n, d): any numeric type, or SciPy sparse."""
        if not isinstance(vectors, Points):  # which indexes share, with their metric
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
