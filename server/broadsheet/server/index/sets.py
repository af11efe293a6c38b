"""Exact search among sets of features, for the Jaccard and Hamming distances.

A set is stored as the 64-bit words of its bitmap that are not zero. That is compact both for a few terms
out of millions and for a dense binary vector, and an intersection takes one popcount a word.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .best import keep, pack, vacancies
from .jit import Ints, Longs, Words, kernel
from .metrics import Metric
from .simd import popcount


class Sets(NamedTuple):
    starts: Longs  # set i has the words starts[i]:starts[i + 1]
    places: Ints  # each word's position in the bitmap
    words: Words
    sizes: Longs  # members of each set


def members(vectors: Any) -> Any:
    """The features that are not zero, as a new boolean CSR matrix with sorted columns."""
    matrix = sparse.csr_array(vectors, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix.astype(np.bool_)


class SetPoints:
    """Checked vectors, seen as sets. `vectors` is a boolean CSR matrix."""

    def __init__(self, vectors: Any, metric: Metric) -> None:
        self.vectors, self.metric = members(vectors), metric
        self.size, self.dimension = self.vectors.shape
        self.sets = self.queries(self.vectors)
        # About the nanoseconds to consider one row out of order.
        self.row_cost = 30 + len(self.sets.words) / max(self.size, 1)

    @property
    def nbytes(self) -> int:
        matrix = self.vectors
        return sum(array.nbytes for array in (*self.sets, matrix.data, matrix.indices, matrix.indptr))

    def queries(self, vectors: Any) -> Sets:
        matrix = members(vectors)
        ends, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int64)
        starts = np.zeros(len(ends), np.int64)
        places, words = np.empty(len(columns), np.int32), np.zeros(len(columns), np.uint64)
        _gather(ends, columns, starts, places, words)
        return Sets(starts, places[: starts[-1]].copy(), words[: starts[-1]].copy(), np.diff(ends))

    def rank(self, queries: Sets, rows: Ints, spans: Longs, best: Longs, k: int, exact: bool) -> int:
        """Offer query i the rows `rows[spans[i, 0]:spans[i, 1]]`, into `best[i]`. Returns their number."""
        bitmap = np.zeros(self.dimension // 64 + 1, np.uint64)
        _rank(self.sets, queries, self.metric.name == "jaccard", rows, spans, best, k, bitmap)
        return int(np.sum(spans[:, 1] - spans[:, 0]))

    def scan(self, queries: Sets, rows: Ints, k: int) -> Longs:
        """The keys of the k nearest of `rows`, for each query."""
        best = vacancies(len(queries.sizes), k)
        self.rank(queries, rows, np.array([(0, len(rows))] * len(best)), best, k, exact=True)
        return best


@kernel
def _gather(ends: Longs, columns: Longs, starts: Longs, places: Ints, words: Words) -> None:
    count = 0
    for row in range(len(ends) - 1):
        for i in range(ends[row], ends[row + 1]):
            if count == starts[row] or places[count - 1] != columns[i] >> 6:
                places[count] = columns[i] >> 6
                count += 1
            words[count - 1] |= np.uint64(1) << np.uint64(columns[i] & 63)
        starts[row + 1] = count


@kernel
def _rank(
    sets: Sets, queries: Sets, jaccard: bool, rows: Ints, spans: Longs, best: Longs, k: int, bitmap: Words
) -> None:
    for q in range(len(best)):
        for i in range(queries.starts[q], queries.starts[q + 1]):
            bitmap[queries.places[i]] = queries.words[i]
        for at in range(spans[q, 0], spans[q, 1]):
            row = rows[at]
            shared = np.int64(0)
            for j in range(np.uint64(sets.starts[row]), np.uint64(sets.starts[row + 1])):
                shared += np.int64(popcount(sets.words[j] & bitmap[np.uint32(sets.places[j])]))
            union = sets.sizes[row] + queries.sizes[q] - shared
            key = pack((union - shared) / (max(union, 1) if jaccard else 1), row)
            if key < best[q, k - 1]:
                keep(best[q], key)
        for i in range(queries.starts[q], queries.starts[q + 1]):
            bitmap[queries.places[i]] = 0
