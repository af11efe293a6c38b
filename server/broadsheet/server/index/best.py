"""The k best answers so far, as a sorted array of keys.

A key is one int64: the bits of a float64 rounded to 24 bits of mantissa, negated if it is below zero, with a
row number in the bits that rounding frees. Comparing keys compares distances and breaks ties by row, and
the rounding makes the same distance reached by different arithmetic a tie.
"""

from typing import Any

import numpy as np

from broadsheet.server.jit import inlined, kernel_without_gil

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
    shape = len(best), k
    values, rows = np.empty(shape), np.empty(shape, np.int64)
    _unpack(best, values, rows)
    return values, rows


@inlined
def _value(bits: int) -> float:
    size = np.int64(abs(bits)).view(np.float64)
    return -size if bits < 0 else size


@kernel_without_gil
def _unpack(best: Longs, values: Doubles, rows: Longs) -> None:
    for q in range(len(rows)):
        for i in range(rows.shape[1]):
            values[q, i], rows[q, i] = _value(best[q, i] & ~ROW_MASK), best[q, i] & ROW_MASK


@inlined
def pack(value: float, row: int) -> Any:
    bits = (np.float64(abs(value)).view(np.int64) + (1 << ROW_BITS - 1)) & ~ROW_MASK
    return (-bits if value < 0 else bits) | row


@inlined
def ceiling(key: int) -> float:
    """No value above this can make a key lower than `key`."""
    return _value(key | ROW_MASK)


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
