"""Exact search among sets of features, for the Jaccard and Hamming distances.

A set is stored as the 64-bit words of its bitmap that are not zero. That is compact both for a few terms
out of millions and for a dense binary vector, and an intersection takes one popcount a word. The
words are also listed by their place in the bitmap, so that a full scan reads only those that the query has.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Ints, Longs, Words, scratch
from .best import keep, pack, vacancies
from .metrics import Metric
from .simd import popcount


class Sets(NamedTuple):
    starts: Longs  # set i has the words starts[i]:starts[i + 1]
    places: Ints  # each word's position in the bitmap
    words: Words
    sizes: Longs  # members of each set


class Postings(NamedTuple):
    places: Ints  # those in use, ascending
    starts: Longs  # places[i] has the entries starts[i]:starts[i + 1]
    rows: Ints
    words: Words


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
        self.postings = self._invert()
        # About the nanoseconds to consider one row out of order.
        self.row_cost = 30 + len(self.sets.words) / max(self.size, 1)

    @property
    def nbytes(self) -> int:
        matrix = self.vectors
        arrays = *self.sets, *self.postings, matrix.data, matrix.indices, matrix.indptr
        return sum(array.nbytes for array in arrays)

    def _invert(self) -> Postings:
        starts, places, words, _ = self.sets
        order = np.argsort(places, kind="stable")
        used, firsts = np.unique(places[order], return_index=True)
        rows = np.repeat(np.arange(self.size, dtype=np.int32), np.diff(starts))
        return Postings(used, np.append(firsts, len(order)), rows[order], words[order])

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
        if len(rows) <= self.size // 16:
            self.rank(queries, rows, np.array([(0, len(rows))] * len(best)), best, k, exact=True)
            return best
        lists = np.searchsorted(self.postings.places, queries.places)
        jaccard, shared = self.metric.name == "jaccard", scratch("shared", self.size, np.int32)
        _sweep(self.postings, self.sets.sizes, queries, lists, jaccard, rows, best, k, shared)
        return best


@kernel_without_gil
def _gather(ends: Longs, columns: Longs, starts: Longs, places: Ints, words: Words) -> None:
    count = 0
    for row in range(len(ends) - 1):
        for i in range(ends[row], ends[row + 1]):
            if count == starts[row] or places[count - 1] != columns[i] >> 6:
                places[count] = columns[i] >> 6
                count += 1
            words[count - 1] |= np.uint64(1) << np.uint64(columns[i] & 63)
        starts[row + 1] = count


@inlined
def _key(shared: Any, sizes: Any, jaccard: bool, row: int) -> Any:
    """From the size of the intersection, and the sum of the two sets' sizes."""
    union = sizes - shared
    return pack((union - shared) / (max(union, 1) if jaccard else 1), row)


@kernel_without_gil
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
            key = _key(shared, sets.sizes[row] + queries.sizes[q], jaccard, row)
            if key < best[q, k - 1]:
                keep(best[q], key)
        for i in range(queries.starts[q], queries.starts[q + 1]):
            bitmap[queries.places[i]] = 0


@kernel_without_gil
def _sweep(
    postings: Postings, sizes: Longs, queries: Sets, lists: Longs, jaccard: bool, rows: Ints, best: Longs,
    k: int, shared: Ints,
) -> None:  # fmt: skip
    """`lists` says where each of the queries' places is, or would be, among those of the postings."""
    for q in range(len(best)):
        for row in range(len(sizes)):
            shared[row] = 0
        for i in range(queries.starts[q], queries.starts[q + 1]):
            at, word = lists[i], queries.words[i]
            if at < len(postings.places) and postings.places[at] == queries.places[i]:
                for j in range(np.uint64(postings.starts[at]), np.uint64(postings.starts[at + 1])):
                    shared[np.uint32(postings.rows[j])] += np.int32(popcount(postings.words[j] & word))
        answers, worst, size = best[q], best[q, k - 1], queries.sizes[q]
        for row in rows:
            key = _key(shared[np.uint32(row)], sizes[np.uint32(row)] + size, jaccard, row)
            if key < worst:
                keep(answers, key)
                worst = answers[k - 1]
