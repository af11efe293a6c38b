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
    """Takes four points against 16 lanes at a time, so that lanes which hold only filling cost nothing."""
    last, width = len(points) - 1, table.shape[1]
    for column in range(0, width, 16):
        block, lane = divmod(column, BLOCK)
        if blocks[block, 0, lane] == np.inf:
            for row in range(len(points)):
                store(table, row * width + column, splat(np.float32(np.inf)))
            continue
        at = block * blocks[block].size + lane
        for a in range(0, len(points), 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            places = a * width + column, b * width + column, c * width + column, d * width + column
            _four(table, places, (points[a], points[b], points[c], points[d]), blocks, (at, at, at, at))


@inlined
def measure(table: Singles, start: int, point: Floats, blocks: Singles, block: int) -> None:
    """Writes the distances to one block's points into `table`, from its element `start` on."""
    at = block * len(point) * BLOCK
    places, lanes = (start, start + 16, start + 32, start + 48), (at, at + 16, at + 32, at + 48)
    _four(table, places, (point, point, point, point), blocks, lanes)


@inlined
def _four(
    table: Singles,
    places: tuple[int, ...],
    points: tuple[Floats, ...],
    blocks: Singles,
    lanes: tuple[int, ...],
) -> None:
    """From each of four points to the 16 that start at its element of `blocks`, into its place in `table`."""
    a = b = c = d = splat(np.float32(0))
    for feature in range(len(points[0])):
        at = feature * BLOCK
        gap = load(blocks, lanes[0] + at) - splat(np.float32(points[0][feature]))
        a += gap * gap
        gap = load(blocks, lanes[1] + at) - splat(np.float32(points[1][feature]))
        b += gap * gap
        gap = load(blocks, lanes[2] + at) - splat(np.float32(points[2][feature]))
        c += gap * gap
        gap = load(blocks, lanes[3] + at) - splat(np.float32(points[3][feature]))
        d += gap * gap
    store(table, places[0], a)
    store(table, places[1], b)
    store(table, places[2], c)
    store(table, places[3], d)
