"""Squared distances between points. Every distance to a centroid comes from the one loop here.

It subtracts and then squares, so float32 gives a distance to about six digits wherever the points lie. The
usual matrix product, |x|² − 2x·c + |c|², loses a short distance between points that are far from the rest.
"""

import numpy as np
from numpy.typing import NDArray

from broadsheet.server.index.arrays import Floats, Singles, aligned, round_up
from broadsheet.server.index.simd import load, splat, store
from broadsheet.server.jit import inlined, kernel_without_gil

BLOCK = 64
"""How many points one pass over the features measures: four vectors of 16 lanes."""


def blocked(points: Floats) -> Singles:
    """(n, d) points as (⌈n / BLOCK⌉, d, BLOCK), filled up with points that are infinitely far away."""
    count, width = points.shape
    whole, rest = divmod(count, BLOCK)
    blocks = aligned((round_up(count, BLOCK), width), np.float32).reshape(-1, width, BLOCK)
    blocks[:whole] = points[: count - rest].reshape(whole, BLOCK, width).transpose(0, 2, 1)
    blocks[whole:] = np.inf
    blocks[whole:, :, :rest] = points[count - rest :].T
    return blocks


def table_of(points: Floats, blocks: Singles) -> Singles:
    """From each of m points to every point of `blocks`, (m, len(blocks) × BLOCK)."""
    table: NDArray[np.float32] = np.empty((len(points), len(blocks) * BLOCK), np.float32)
    # Always the same type of array, so that numba compiles the kernel once.
    points = np.ascontiguousarray(points, np.float32).view()
    points.flags.writeable = False
    _fill(table, points, blocks)
    return table


@kernel_without_gil
def _fill(table: Singles, points: Floats, blocks: Singles) -> None:
    for block in range(len(blocks)):
        for row in range(len(points)):
            measure(table, row * table.shape[1] + block * BLOCK, points[row], blocks, block)


@inlined
def measure(table: Singles, start: int, point: Floats, blocks: Singles, block: int) -> None:
    """Writes the distances to one block's points into `table`, from its element `start` on."""
    a = b = c = d = splat(np.float32(0))
    at = block * len(point) * BLOCK
    for feature in range(len(point)):
        value = splat(np.float32(point[feature]))
        gap = load(blocks, at) - value
        a += gap * gap
        gap = load(blocks, at + 16) - value
        b += gap * gap
        gap = load(blocks, at + 32) - value
        c += gap * gap
        gap = load(blocks, at + 48) - value
        d += gap * gap
        at += BLOCK
    store(table, start, a)
    store(table, start + 16, b)
    store(table, start + 32, c)
    store(table, start + 48, d)
