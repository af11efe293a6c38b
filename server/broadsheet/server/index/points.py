"""Stored vectors, dense or sets, which any number of indexes may share."""

from typing import Any, TypeAlias

from broadsheet.model.errors import InvalidArgument

from .arrays import aligned
from .best import MAX_ROWS
from .dense import MAX_DIMENSION, DensePoints
from .metrics import Metric, Vectors
from .sets import SetPoints

Points: TypeAlias = DensePoints | SetPoints


def store_points(vectors: Vectors, metric: Metric) -> Points:
    """Check `vectors` and take a copy of them."""
    checked = metric.check(vectors, "vectors")
    if metric.on_sets:
        return keep_points(checked, metric)
    copy = aligned(checked.shape, checked.dtype)
    copy[:] = checked
    return keep_points(copy, metric)


def keep_points(checked: Any, metric: Metric) -> Points:
    """Takes over vectors that are checked and, if dense, `aligned`."""
    size, dimension = checked.shape
    if size > MAX_ROWS:
        raise InvalidArgument(f"vectors: an index holds at most {MAX_ROWS:,}, but got {size:,}")
    if metric.on_sets:
        return SetPoints(checked, metric)
    if dimension > MAX_DIMENSION:
        raise InvalidArgument(
            f"vectors: {metric.name} takes at most {MAX_DIMENSION:,} dimensions; reduce them"
        )
    return DensePoints(checked, metric)
