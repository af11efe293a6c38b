"""What the audit takes for the truth: FAISS flat search, and distances in float64 from NumPy and SciPy.

Nothing here shares code with the indexes. FAISS is imported only when it is needed, since that is slow.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
from scipy import sparse

from .arrays import Doubles, Longs, Singles
from .metrics import Metric
from .rows import Picked

SHARED_COLUMNS = 256
TIMED_QUERIES = 25
BLOCK_VALUES = 1 << 20  # FAISS is given dense vectors 4 MB at a time, so that an audit needs no copy of them

#: The numbers of some queries, those queries, a table to search, and the row that its first stands for.
Task = tuple[range, Singles, Singles, int]


def true_distances(metric: Metric, query: Any, vectors: Any) -> Doubles:
    """The distances from `query`, shape (1, d), to each of `vectors`. Sets are boolean CSR matrices."""
    if metric.on_sets:
        owners = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
        shared = np.bincount(owners, np.isin(vectors.indices, query.indices), vectors.shape[0])
        union = np.diff(vectors.indptr) + query.nnz - shared
        return np.asarray((union - shared) / (np.maximum(union, 1) if metric.name == "jaccard" else 1))
    if metric.dot:
        return np.asarray(-_plain(metric, vectors) @ _plain(metric, query)[0])
    gaps = _plain(metric, vectors) - _plain(metric, query)
    lengths: Doubles = np.linalg.norm(gaps, 2 if metric.squared else 1, axis=1)
    if metric.unit:  # parallel vectors are at distance 0, whatever rounding says
        return np.where(lengths < 1e-13, 0, lengths**2 / 2)
    return lengths


def faiss_nearest(metric: Metric, vectors: Picked, asked: Longs, k: int) -> list[Longs]:
    """FAISS's k nearest rows to each of the rows `asked`."""
    tasks = _narrowed(vectors[:], asked) if metric.on_sets else _blocks(metric, vectors, asked)
    with _faiss(metric) as (faiss, kind):
        best = faiss.ResultHeap(len(asked), k, keep_max=faiss.is_similarity_metric(kind))
        for numbers, queries, table, first in tasks:
            answers = [faiss.knn(query[None], table, k, kind) for query in queries]  # batches are less exact
            values, rows = map(np.concatenate, zip(*answers, strict=True))
            best.add_result_subset(np.array(numbers), values, np.where(rows < 0, -1, rows + first))
        best.finalize()
    return [rows[rows >= 0] for rows in best.I]


def faiss_seconds(metric: Metric, vectors: Picked, asked: Longs, k: int) -> list[float]:
    """How long FAISS flat search of `vectors` takes for each of the first few rows `asked`.

    Blocks would stay in the cache and flatter it, so it scans the tables that dense vectors are stored in.
    """
    asked, share = asked[:TIMED_QUERIES], 1.0
    if metric.on_sets:
        tasks: Any = ((queries, [table]) for _, queries, table, _ in _narrowed(vectors[:], asked))
    else:
        tasks, share = [(vectors[asked], vectors.tables)], vectors.shape[0] / sum(map(len, vectors.tables))
    seconds = []
    with _faiss(metric) as (faiss, kind):
        for queries, tables in tasks:
            for query in queries:
                start = time.perf_counter()
                for table in tables:
                    faiss.knn(query[None], table, k, kind)  # IndexFlat without its copy
                seconds.append((time.perf_counter() - start) * share)
    return seconds


@contextmanager
def _faiss(metric: Metric) -> Iterator[tuple[ModuleType, int]]:
    """FAISS on one thread, and its name for the metric that orders plain points and narrowed sets rightly."""
    import faiss

    similarities = {"jaccard": faiss.METRIC_Jaccard, "dot": faiss.METRIC_INNER_PRODUCT}
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss, similarities.get(metric.name, faiss.METRIC_L2 if metric.squared else faiss.METRIC_L1)
    finally:
        faiss.omp_set_num_threads(threads)


def _plain(metric: Metric, vectors: Any) -> Doubles:
    """Points between which the metric is the Euclidean or Manhattan distance or dot product, or follows."""
    wide: Doubles = vectors.astype(np.float64)
    if metric.name == "cosine":
        wide /= np.sqrt(np.einsum("ij,ij->i", wide, wide))[:, None]
    return wide if metric.weights is None else wide * np.sqrt(metric.weights)


def _blocks(metric: Metric, vectors: Picked, asked: Longs) -> Iterator[Task]:
    """Plain points, centred so that float32 keeps their differences. Every query searches each block.

    Moving every stored vector alike keeps the order of their dot products, but moving a query would not.
    """
    size, dimension = vectors.shape
    centre = np.median(_plain(metric, vectors[:: size // 256 + 1]), axis=0)

    def single(rows: Longs, origin: Doubles | float = centre) -> Singles:
        table = np.empty((len(rows), dimension), np.float32)
        for at in range(0, len(rows), 256):
            table[at : at + 256] = _plain(metric, vectors[rows[at : at + 256]]) - origin
        return table

    queries, block = single(asked, 0.0 if metric.dot else centre), BLOCK_VALUES // dimension
    for first in range(0, size, block):
        yield range(len(asked)), queries, single(np.arange(first, min(first + block, size))), first


def _narrowed(sets: Any, asked: Longs) -> Iterator[Task]:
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
        yield range(start, end), table[asked[start:end]], table, 0
        start = end
