"""Readers and centroids as points: who is nearest to what, and where a group's middle is."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from .distances import blocked, table_of

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_CHUNK = 1024  # Rows whose table of distances stays in the processor's cache.
_FOR_AXES = 16_384  # Rows from which the main axes are found.


def squares(vectors: Floats) -> Floats:
    """The squared length of each row, (n,)."""
    result: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return result


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1; a zero row stays zero."""
    result: Floats = vectors / np.maximum(np.sqrt(squares(vectors)), 1e-30)[:, None]
    return result


class Cells:
    """The cells that K centroids cut the space into. There must be at least one."""

    def __init__(self, centroids: Floats) -> None:
        self.blocks, self._count = blocked(centroids), len(centroids)

    def distances(self, vectors: Floats) -> Floats:
        """Squared distances to every centroid, float32 (n, K)."""
        return table_of(vectors, self.blocks)[:, : self._count]

    def nearest(self, vectors: Floats) -> tuple[Ints, Floats]:
        """Each row's nearest centroid and its squared distance to it, both (n,), in bounded memory."""
        positions, distances = np.empty(len(vectors), np.int64), np.empty(len(vectors), np.float32)
        for at in range(0, len(vectors), _CHUNK):
            table = table_of(vectors[at : at + _CHUNK], self.blocks)
            nearest = positions[at : at + _CHUNK] = table.argmin(axis=1)
            distances[at : at + _CHUNK] = table[np.arange(len(table)), nearest]
        return positions, distances


def assign(vectors: Floats, centroids: Floats) -> Ints:
    """The position of each row's nearest centroid, (n,)."""
    return Cells(centroids).nearest(vectors)[0]


def loss(vectors: Floats, centroids: Floats) -> float:
    """The mean squared distance from a row to its nearest centroid."""
    return float(Cells(centroids).nearest(vectors)[1].mean(dtype=np.float64))


def spacing(centroids: Floats) -> Floats:
    """The squared distance from each centroid to the nearest other, (K,); infinite for a lone one."""
    table = Cells(centroids).distances(centroids)
    np.fill_diagonal(table, np.inf)
    nearest: Floats = table.min(axis=1)
    return nearest


def totals(rows: Floats, labels: Ints, count: int) -> Floats:
    """The sum of the rows that have each label, (count, d)."""
    ones, starts = np.ones(len(labels), rows.dtype), np.arange(len(labels) + 1)
    sums: Floats = csc_array((ones, labels, starts), shape=(count, len(labels))) @ rows
    return sums


def middles(vectors: Floats, labels: Ints, spherical: bool = False) -> Floats:
    """The centroid of each label that occurs, in ascending order of label; of length 1 if `spherical`."""
    sizes = np.bincount(labels)
    # Summing offsets from a usual row keeps the digits that a sum of large coordinates would lose.
    origin = np.median(vectors[:9], axis=0)
    far = np.abs(origin).max() > 1
    sums = totals(vectors - origin if far else vectors, labels, len(sizes))[sizes > 0]
    means = (sums / sizes[sizes > 0, None] + far * origin).astype(vectors.dtype)
    return unit(means) if spherical else means


def overlap(left: Ints, right: Ints, shape: tuple[int, int]) -> Ints:
    """How many rows have each pair of labels, in a table of `shape`."""
    return np.bincount(left * shape[1] + right, minlength=shape[0] * shape[1]).reshape(shape)


def compact(labels: Ints) -> Ints:
    """The same labels, in the same order, numbered from 0 with no gaps."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def project(vectors: Floats, width: int, spherical: bool) -> Floats:
    """The rows along their `width` main axes, largest first. K centroids span at most K of them.

    On a sphere the axes pass through zero, so that angles keep their meaning; otherwise through the mean.
    The axes are those of the first rows, so many rows must come in random order.
    """
    origin = np.zeros(1, vectors.dtype) if spherical else vectors.mean(axis=0, dtype=np.float64)
    chunks = [vectors[at : at + _CHUNK] for at in range(0, len(vectors), _CHUNK)]
    if len(vectors) < vectors.shape[1]:
        axes = np.linalg.svd(vectors - origin, full_matrices=False)[2][:width].T
    else:
        moments = np.zeros((vectors.shape[1],) * 2)
        for chunk in chunks[: _FOR_AXES // _CHUNK]:
            shifted = (chunk - origin).astype(np.float64)
            moments += shifted.T @ shifted
        axes = np.linalg.eigh(moments)[1][:, ::-1][:, :width].astype(vectors.dtype)
    return np.concatenate(
        [(chunk - origin).astype(vectors.dtype) @ axes for chunk in chunks], dtype=vectors.dtype
    )
