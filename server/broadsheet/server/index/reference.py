"""What the audit takes for the truth: FAISS flat search, and distances in float64 from NumPy and SciPy.

Nothing here shares code with the indexes. FAISS is imported only when it is needed, since that is slow.
"""

import time
from typing import Any

import numpy as np
from scipy import sparse

from .jit import Doubles, Longs
from .metrics import Metric

SHARED_COLUMNS = 256


def true_distances(metric: Metric, query: Any, vectors: Any) -> Doubles:
    """The distances from `query`, shape (1, d), to each of `vectors`. Sets are boolean CSR matrices."""
    if metric.on_sets:
        owners = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
        shared = np.bincount(owners, np.isin(vectors.indices, query.indices), vectors.shape[0])
        union = np.diff(vectors.indptr) + query.nnz - shared
        return np.asarray((union - shared) / (np.maximum(union, 1) if metric.name == "jaccard" else 1))
    gaps = _plain(metric, vectors) - _plain(metric, query)
    lengths: Doubles = np.linalg.norm(gaps, 2 if metric.squared else 1, axis=1)
    if metric.unit:  # parallel vectors are at distance 0, whatever rounding says
        return np.where(lengths < 1e-13, 0, lengths**2 / 2)
    return lengths


def faiss_nearest(metric: Metric, vectors: Any, asked: Longs, k: int) -> tuple[list[Longs], list[float]]:
    """FAISS's k nearest rows to each of the rows `asked`, and the seconds it took, on one thread."""
    import faiss

    if metric.on_sets:
        tasks: Any = _narrowed(vectors, asked)
        kind = faiss.METRIC_Jaccard if metric.name == "jaccard" else faiss.METRIC_L1
    else:
        tasks = [(_single_precision(metric, vectors), asked)]
        kind = faiss.METRIC_L2 if metric.squared else faiss.METRIC_L1
    found, seconds = [], []
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        for table, rows in tasks:
            for row in rows:  # one at a time, as the service asks; batches also use less exact arithmetic
                start = time.perf_counter()
                nearest = faiss.knn(table[row : row + 1], table, k, kind)[1][0]  # IndexFlat without its copy
                seconds.append(time.perf_counter() - start)
                found.append(nearest[nearest >= 0])
    finally:
        faiss.omp_set_num_threads(threads)
    return found, seconds


def _plain(metric: Metric, vectors: Any) -> Doubles:
    """Points between which the metric is the Euclidean or Manhattan distance, or follows from it."""
    wide: Doubles = vectors.astype(np.float64)
    if metric.unit:
        wide /= np.sqrt(np.einsum("ij,ij->i", wide, wide))[:, None]
    return wide if metric.weights is None else wide * np.sqrt(metric.weights)


def _single_precision(metric: Metric, vectors: Any) -> Any:
    """Plain points, centred so that float32 keeps their differences."""
    centre = np.median(_plain(metric, vectors[:: len(vectors) // 256 + 1]), axis=0)
    table = np.empty(vectors.shape, np.float32)
    for start in range(0, len(vectors), 1024):
        table[start : start + 1024] = _plain(metric, vectors[start : start + 1024]) - centre
    return table


def _narrowed(sets: Any, asked: Longs) -> Any:
    """Dense tables that FAISS can hold, each with the queries that it serves.

    A table keeps the features of its queries. One more column counts a row's other members, and another
    marks empty sets, whose Jaccard distance FAISS leaves undefined. Hamming distances to an empty set grow
    by one, which could reorder them, so that mark is too small to matter.
    """
    used, columns = np.unique(sets.indices, return_inverse=True)
    by_row = sparse.csr_array((sets.data, columns, sets.indptr), (sets.shape[0], len(used)))
    by_column, sizes = by_row.tocsc(), np.diff(sets.indptr)
    start = 0
    while start < len(asked):
        end, features = start + 1, by_row[asked[start : start + 1]].indices
        while end < len(asked):
            more = np.union1d(features, by_row[asked[end : end + 1]].indices)
            if len(more) > SHARED_COLUMNS and len(used) > 4 * SHARED_COLUMNS:
                break
            end, features = end + 1, more
        table = np.empty((sets.shape[0], len(features) + 2), np.float32)
        table[:, 2:] = kept = by_column[:, features].toarray()
        table[:, 0], table[:, 1] = sizes - kept.sum(axis=1), (sizes == 0) / 16
        yield table, asked[start:end]
        start = end
