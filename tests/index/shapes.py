"""Awkward data for the indexes, and the truth about it from SciPy."""

import numpy as np
from scipy.spatial.distance import cdist

from broadsheet.server.index import LSH, METRICS, Flat, KDTree

SHAPES = ("gaussian", "off-centre", "sparse", "clustered", "repeated", "uneven")
PAIRS = [
    (i, m) for i in (Flat, KDTree, LSH) for m in METRICS if i is not KDTree or m not in ("jaccard", "dot")
]
PAIR_NAMES = [f"{index.kind}-{metric}" for index, metric in PAIRS]


def make(shape, metric, size, dimension, seed=0, queries=40):
    """float32 vectors and queries from one distribution, and the weights that the metric needs."""
    random = np.random.default_rng(seed)
    count = size + queries
    points = random.standard_normal((count, dimension))
    if shape == "sparse":
        points *= random.random(points.shape) < 0.1
        points[np.arange(count), random.integers(dimension, size=count)] = 1
    elif shape == "clustered":
        points = 0.2 * points + random.standard_normal((20, dimension))[random.integers(20, size=count)]
    elif shape == "repeated":
        points = points[random.zipf(1.3, count) % min(60, count)]
    elif shape == "uneven":
        points *= random.lognormal(0, 1.5, dimension) * random.lognormal(0, 0.7, (count, 1))
    if metric in ("jaccard", "hamming") and shape != "sparse":
        points *= points > 0.3
    elif shape == "off-centre":
        points += 1000
    weights = random.random(dimension) * 4 * (random.random(dimension) < 0.8)
    points = points.astype(np.float32)
    return points[queries:], points[:queries], weights if metric == "scaled_euclidean" else None


def truth(metric, queries, vectors, weights=None):
    """Every distance, shape (queries, vectors)."""
    queries, vectors = np.asarray(queries, np.float64), np.asarray(vectors, np.float64)
    if metric == "jaccard":
        return cdist(queries != 0, vectors != 0, "jaccard")
    if metric == "dot":
        return -np.einsum("qj,nj->qn", queries, vectors)
    if metric == "hamming":
        return cdist(queries != 0, vectors != 0, "cityblock")
    name = {"manhattan": "cityblock", "scaled_euclidean": "euclidean"}.get(metric, metric)
    return cdist(queries, vectors, name, **({} if weights is None else {"w": weights}))


def assert_well_formed(distances, rows, table, k):
    """Real rows, each once, with their true distances, nearest first and ties by row."""
    assert distances.shape == rows.shape == (len(table), min(k, table.shape[1]))
    assert np.all(rows >= 0) and (np.all(distances >= 0) or np.any(table < 0))
    np.testing.assert_allclose(distances, np.take_along_axis(table, rows, axis=1), rtol=1e-6, atol=1e-14)
    rise = np.diff(distances)
    assert np.all((rise > 0) | ((rise == 0) & (np.diff(rows) > 0)))


def assert_exact(distances, rows, table, k):
    assert_well_formed(distances, rows, table, k)
    np.testing.assert_allclose(distances, np.sort(table)[:, :k], rtol=1e-6, atol=1e-14)


def recall(distances, table):
    kth = np.sort(table)[:, distances.shape[1] - 1, None]
    return np.mean(distances <= kth + 1e-6 * np.abs(kth) + 1e-14)
