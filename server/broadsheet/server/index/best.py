"""The k best answers so far, as a sorted array of keys.

A key is one int64: a non-negative float64 rounded to 24 bits of mantissa, with a row number in the bits
that this frees. Comparing keys compares distances and breaks ties by row, and the rounding makes the
same distance reached by different arithmetic a tie.
"""

from typing import Any

import numpy as np

from broadsheet.server.jit import inlined

from .arrays import Doubles, Longs, round_up
from .simd import greater, lesser, load, slide, splat, store

ROW_BITS = 28
MAX_ROWS = ROW_MASK = (1 << ROW_BITS) - 1
VACANT = int(np.float64(1e300).view(np.int64)) | ROW_MASK


def vacancies(queries: int, k: int) -> Longs:
    """Empty lists of the best, one a query, padded to whole vectors."""
    best = np.empty((queries, round_up(k, 8)), np.int64)
    best.fill(VACANT)
    return best


def unpack(best: Longs, k: int) -> tuple[Doubles, Longs]:
    """The values and the rows of the first k keys of each list."""
    rows = best[:, :k] & ROW_MASK
    return (best[:, :k] - rows).view(np.float64), rows


@inlined
def pack(value: float, row: int) -> Any:
    return (np.float64(value).view(np.int64) + (1 << ROW_BITS - 1)) & ~ROW_MASK | row


@inlined
def ceiling(key: int) -> float:
    """No value above this can make a key lower than `key`."""
    return np.int64(key | ROW_MASK).view(np.float64)


@inlined
def keep(best: Longs, key: int | np.int64) -> None:
    """Insert `key` in order, dropping the last. Up to k = 16, no branch depends on where it lands."""
    new = splat(key)
    at = len(best) - 8
    block = load(best, at)
    while at:
        before = load(best, at - 8)
        store(best, at, lesser(block, greater(slide(before, block), new)))
        if at > 8 and best[at - 1] <= key:
            return
        block = before
        at -= 8
    store(best, 0, lesser(block, greater(slide(new, block), new)))
