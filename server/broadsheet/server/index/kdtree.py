"""A KD-tree: exact search in few dimensions, or approximate within a factor alpha."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from broadsheet.model.errors import InvalidArgument

from .arrays import Doubles, Longs, aligned, round_up
from .best import vacancies
from .boxes import BLOCK, descend, fill, home_leaves, split
from .checks import check_whole
from .flat import Index, Work
from .metrics import Vectors, Weights
from .points import Points
from .subset import Subset

UNBOUNDED = ("jaccard", "dot")  # the metrics that it does not take
MAX_SET_DIMENSION = 4096
WORTH_SORTING = 64  # queries


def check_metric(metric: str, dimension: int = 0) -> None:
    if metric in UNBOUNDED:
        raise InvalidArgument(
            f"metric: the KD-tree's boxes do not bound the {metric} distance; use lsh or flat"
        )
    if metric == "hamming" and dimension > MAX_SET_DIMENSION:
        raise InvalidArgument(
            f"metric: a KD-tree cannot split sets of {dimension:,} features; use lsh or flat"
        )


class KDTree(Index):
    """A balanced tree that splits each box on the feature that varies most, at the median.

    Nodes lie in an array, the children of node i at 2i and 2i + 1. Splitting by rank, not by value,
    keeps the depth at log n however often points repeat. Leaves are stored feature by feature in blocks
    of 32 points, in float64, so that a block is measured by a few vector instructions a feature.
    """

    kind = "kdtree"
    mode = "searched the tree"
    rare_share = 1 / 32

    def __init__(
        self,
        vectors: Vectors | Points,
        metric: str = "euclidean",
        *,
        weights: Weights = None,
        leaf_size: int = 64,
    ) -> None:
        """Index a copy of `vectors`, shape (n, d), with at most `leaf_size` points in a leaf."""
        leaf_size = check_whole(leaf_size, "leaf_size", 1)
        super().__init__(vectors, metric, weights=weights)
        size, dimension = len(self), self.points.dimension
        check_metric(self.metric.name, dimension)
        leaf_size = min(leaf_size, max(size, 1))
        filled = max(1, -(-size // leaf_size))
        leaves = 1 << (filled - 1).bit_length()
        self._leaf_blocks = round_up(leaf_size, BLOCK) // BLOCK
        self._axes = np.zeros(leaves, np.int32)
        self._edges = np.zeros((leaves, 2))  # where the left child ends and the right one starts
        coordinates = self._coordinates(self.points.vectors)
        order = np.arange(size, dtype=np.int32)
        split(
            coordinates, order, leaf_size, self._axes, self._edges, np.empty(size), np.empty((2, dimension))
        )
        self._blocks = aligned((filled * self._leaf_blocks, dimension * BLOCK), np.float64)
        self._rows = np.full((len(self._blocks), BLOCK), -1, np.int32)
        fill(coordinates, order, leaf_size, self._blocks, self._rows)
        self._allowed: WeakKeyDictionary[Subset, Longs] = WeakKeyDictionary()

    @property
    def nbytes(self) -> int:
        return super().nbytes + sum(a.nbytes for a in (self._axes, self._edges, self._blocks, self._rows))

    def _coordinates(self, vectors: Any) -> Doubles:
        """Points between which the reduced distance is a plain sum of squares, or of absolute values."""
        if self.metric.on_sets:
            dense = vectors.toarray() if sparse.issparse(vectors) else vectors
            return np.ascontiguousarray(dense != 0, np.float64)
        coordinates: Doubles = self.points.widen(vectors)
        if self.metric.weights is not None:
            coordinates *= self.points.scales
        return coordinates

    def _nearest(self, subset: Subset, queries: Any, k: int, alpha: float, work: Work) -> Longs:
        allowed = self._allowed.get(subset)
        if allowed is None:
            lanes = np.append(subset.mask, False)[self._rows]
            allowed = np.packbits(lanes, bitorder="little").view(np.uint32).astype(np.int64)
            self._allowed[subset] = allowed
        coordinates = self._coordinates(queries)
        turns = np.arange(len(coordinates))
        if len(turns) >= WORTH_SORTING:  # neighbouring queries read the same leaves, so take them together
            home_leaves(self._axes, self._edges, coordinates, turns)
            turns = np.argsort(turns)
        best, ratio = vacancies(len(turns), k), min(self.metric.reduce_ratio(alpha), 1e100)
        work.candidates += descend(
            self._axes, self._edges, self._blocks, self._rows, self._leaf_blocks, allowed,
            self.metric.squared, self.metric.floor, coordinates, turns, ratio, best, k,
            np.empty((4, 64 + self.points.dimension)), np.empty(64, np.int64),
        )  # fmt: skip
        return best
