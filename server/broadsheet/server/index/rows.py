"""Rows on their way into a segment: put in order of id, and copied no more than once."""

import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .arrays import Longs, aligned

#: Rows to a step. This bounds what is copied on the way, and how long one call holds the GIL.
STEP = 2048


class Picked:
    """The rows `taken` of several tables laid end to end. Nothing is copied until it is indexed."""

    def __init__(self, tables: Sequence[Any], taken: Longs) -> None:
        if len(tables) > 1 and sparse.issparse(tables[0]):
            tables = [sparse.vstack(tables, format="csr")]
        self.tables, self._taken = tables, taken
        self.shape: tuple[int, int] = (len(taken), tables[0].shape[1])

    def only(self, rows: Longs) -> "Picked":
        return Picked(self.tables, self._taken[rows])

    def __getitem__(self, rows: Longs | slice) -> Any:
        """A new table of those rows: CSR if the tables are sparse, and otherwise `aligned`."""
        taken = self._taken[rows]
        if sparse.issparse(self.tables[0]):
            return self.tables[0][taken]
        vectors, first = aligned((len(taken), self.shape[1]), self.tables[0].dtype), 0
        for table in self.tables:
            places = np.flatnonzero((first <= taken) & (taken < first + len(table)))
            for at in range(0, len(places), STEP):
                some = places[at : at + STEP]
                vectors[some] = table[taken[some] - first]
            first += len(table)
        return vectors


class Rows(NamedTuple):
    """Handles, ids and vectors, in order of id. That order makes an index's ties by row ties by id."""

    handles: Longs
    ids: NDArray[np.object_]
    vectors: Any


def by_id(ids: NDArray[np.object_], rows: Longs) -> Longs:
    """`rows` in order of their `ids`. One sort of them all would stop every other thread until it ended."""
    key = ids.__getitem__
    runs = [sorted(rows[at : at + STEP].tolist(), key=key) for at in range(0, len(rows), STEP)]
    return np.fromiter(heapq.merge(*runs, key=key), np.int64, len(rows))
