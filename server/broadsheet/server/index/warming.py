"""Compile the kernels ahead of the first request."""

import numpy as np

from .flat import Flat
from .kdtree import UNBOUNDED, WORTH_SORTING, KDTree
from .lsh import LSH, WORTH_HASHING
from .metrics import Metric
from .points import store_points


def warm(metric: str) -> None:
    """Compile, or load from numba's cache, every kernel that a live index with this metric can call."""
    vectors = np.random.default_rng(0).integers(-2, 3, (WORTH_SORTING, 16)).astype(np.float32)
    points = store_points(vectors, Metric(metric, np.ones(16) if metric == "scaled_euclidean" else None))
    points.metric.check(vectors.astype(np.float64), "vectors")  # lists come as float64
    indexes = [Flat(points), LSH(points, tables=0), LSH(points, tables=1)]
    if not points.metric.on_sets:
        clustered = np.repeat(vectors, WORTH_HASHING // len(vectors) + 1, axis=0)  # so that learned bins pay
        indexes.append(LSH(store_points(clustered, points.metric)))
    for index in indexes if metric in UNBOUNDED else [*indexes, KDTree(points)]:
        index.search(vectors)
        index.search(vectors[:1])
