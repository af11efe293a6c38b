"""Clusters from one k-means, which stand in for a run's where an ensemble would cost too much."""

import numpy as np

from .clusters import Clusters
from .geometry import Cells
from .kmeans import KMeans, spread_rows
from .outliers import fit_detector
from .shards import Shard


def rough_clusters(readers: Shard, count: int, spherical: bool, seed: int) -> Clusters:
    """At most `count`, for one or more readers in random order."""
    start = spread_rows(readers.vectors, count, 2, np.random.default_rng(seed))
    model = KMeans.around(readers.vectors, start, len(start), spherical)
    model.improve(20)
    centroids = model.means()
    count = len(centroids)
    nearest, distances = Cells(centroids).nearest(readers.vectors)
    sizes, detector = np.bincount(nearest, minlength=count), fit_detector(readers, distances, spherical)
    return Clusters(np.arange(1, count + 1), centroids, sizes, spherical, detector)
