"""The seven metrics, and the checks on the vectors that they measure."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.jit import kernel_without_gil

from .arrays import Doubles, Floats

METRICS = ("euclidean", "scaled_euclidean", "cosine", "dot", "manhattan", "jaccard", "hamming")

Vectors: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
Weights: TypeAlias = Sequence[float] | Floats | None

LARGEST = float(np.finfo(np.float32).max)

# Added to every squared chord between unit vectors, so that rounding noise about zero counts as a tie.
COSINE_FLOOR = 2.0**-66


class Metric:
    """A metric's name and weights.

    Kernels rank by a *reduced* distance, which is cheaper and has the same order: the square for the
    Euclidean metrics, and the squared chord between unit vectors for cosine. The distance of `dot` is minus
    the dot product, so it alone can be below zero.
    """

    def __init__(self, name: str, weights: Weights = None) -> None:
        if name not in METRICS:
            raise InvalidArgument(f"metric: unknown metric {name!r}; choose from {', '.join(METRICS)}")
        if name == "scaled_euclidean" and weights is None:
            raise InvalidArgument("weights: scaled_euclidean needs one weight for each feature")
        if name != "scaled_euclidean" and weights is not None:
            raise InvalidArgument(f"weights: only scaled_euclidean takes weights, and the metric is {name}")
        self.name = name
        self.on_sets = name in ("jaccard", "hamming")
        self.dot = name == "dot"
        #: Whether vectors are scaled to length 1 for the grid. `dot` keeps their lengths beside it.
        self.unit = self.dot or name == "cosine"
        self.squared = self.unit or name.endswith("euclidean")
        self.floor = COSINE_FLOOR if name == "cosine" else 0.0
        self.weights = None if weights is None else _numbers(weights, "weights").astype(np.float64)
        if self.weights is not None and (
            self.weights.ndim != 1 or not np.all((self.weights >= 0) & (self.weights <= LARGEST))
        ):
            raise InvalidArgument("weights: expected a list of finite numbers, none below zero")

    def scales(self, dimension: int) -> Doubles:
        """What each feature's difference is multiplied by."""
        if self.weights is None:
            return np.ones(dimension)
        if len(self.weights) != dimension:
            raise InvalidArgument(
                f"weights: expected {dimension}, one a feature, but got {len(self.weights)}"
            )
        return np.sqrt(self.weights)

    def distances(self, reduced: Doubles) -> Doubles:
        """True distances from reduced ones."""
        if self.dot:
            return reduced
        if self.unit:
            return (reduced - self.floor) * 0.5
        return np.sqrt(reduced) if self.squared else reduced

    def reduce_ratio(self, alpha: float) -> float:
        """The ratio of two reduced distances whose true ones are in the ratio `alpha`."""
        return alpha * alpha if self.squared and not self.unit else alpha

    def check(self, vectors: Vectors, field: str, dimension: int | None = None) -> Any:
        """`vectors` as a 2-D array that kernels can read, or as CSR if they came sparse for a set metric.

        Arrays are float32 where that holds their type exactly, and otherwise float64. They may share
        memory with the input. Once the `dimension` is known, a lone vector counts as one row.
        """
        if not isinstance(vectors, np.ndarray) and sparse.issparse(vectors):
            matrix = sparse.csr_array(vectors)
            if not self.on_sets:
                return self.check(matrix.toarray(), field, dimension)
            matrix = matrix.reshape(_shape(matrix.shape, field, dimension)).tocsr()
            if not np.isfinite(matrix.data).all():
                raise InvalidArgument(f"{field}: holds NaN or infinity")
            return matrix
        array = _numbers(vectors, field)
        array = array.reshape(_shape(array.shape, field, dimension))
        row = _first_unfit(array, self.name == "cosine")
        if row >= 0:
            if np.all(np.abs(array[row]) <= LARGEST):
                raise InvalidArgument(f"{field}: row {row} is all zeros, and so has no cosine distance")
            raise InvalidArgument(f"{field}: row {row} holds NaN, infinity or a number too large for float32")
        return array


def _numbers(values: Any, field: str) -> Floats:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InvalidArgument(f"{field}: the rows differ in length") from None
    if array.dtype.kind not in "biuf":
        raise InvalidArgument(f"{field}: expected real numbers, but got {array.dtype.name}")
    narrow = array.itemsize <= 2 or array.dtype == np.float32
    return array.astype(np.float32 if narrow else np.float64, order="C", copy=not array.flags.writeable)


def _shape(shape: tuple[int, ...], field: str, dimension: int | None) -> tuple[int, ...]:
    if len(shape) == 1 and dimension is not None:
        shape = (1, shape[0]) if shape[0] else (0, dimension)
    if len(shape) != 2 or not shape[1]:
        raise InvalidArgument(f"{field}: expected one vector a row, but got shape {shape}")
    if dimension is not None and shape[1] != dimension:
        raise InvalidArgument(f"{field}: expected {dimension} dimensions, but got {shape[1]}")
    return shape


@kernel_without_gil
def _first_unfit(vectors: Floats, needs_length: bool) -> int:
    for row in range(len(vectors)):
        fit = filled = 0
        for j in range(vectors.shape[1]):
            size = abs(vectors[row, j])
            fit += size <= LARGEST
            filled += size > 1e-150  # anything less has no square
        if fit < vectors.shape[1] or (needs_length and not filled):
            return row
    return -1
