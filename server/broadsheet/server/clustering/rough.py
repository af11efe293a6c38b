"""Clusters from one k-means, which stand in for a run's where an ensemble would cost too much."""

import numpy as np
from sklearn.cluster import KMeans

from .clusters import Clusters
from .geometry import Cells, unit
from .outliers import fit_detector
from .shards import Shard


def rough_clusters(readers: Shard, count: int, spherical: bool, seed: int) -> Clusters:
    """At most `count`, for one or more readers in random order."""
    count = min(count, len(np.unique(readers.vectors[: 16 * count], axis=0)))
    centroids = KMeans(count, n_init=1, max_iter=20, random_state=seed).fit(readers.vectors).cluster_centers_
    centroids = unit(centroids) if spherical else centroids
    nearest, distances = Cells(centroids).nearest(readers.vectors)
    sizes, detector = np.bincount(nearest, minlength=count), fit_detector(readers, distances, spherical)
    return Clusters(np.arange(1, count + 1), centroids, sizes, spherical, detector)
