"""The kernels of the KD-tree: they split points into nested boxes, and search those."""

import numpy as np

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Doubles, Ints, Longs
from .best import ceiling, keep, pack
from .simd import at_most, load, lowest_bit, magnitude, prefetch, splat, store

BLOCK = 32  # points that are measured at once


@inlined
def _select(values: Doubles, order: Ints, low: int, high: int, rank: int) -> None:
    """Reorder both arrays within low:high so that `values[rank]` is in its sorted place.

    The partition swaps at every step and so has no branch to mispredict.
    """
    chance = high
    while high - low > 1:
        chance = (chance * 1103515245 + 12345) & 0x7FFFFFFF
        a, b, c = values[low + chance % (high - low)], values[(low + high) // 2], values[high - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        for ties in range(2):  # the second round runs only if the pivot is the least value
            edge = low
            for i in range(np.uint64(low), np.uint64(high)):
                value, row, at = values[i], order[i], np.uint64(edge)
                values[i], order[i] = values[at], order[at]
                values[at], order[at] = value, row
                edge += (value < pivot) | (ties & (value == pivot))
            if edge > low:
                break
        if rank >= edge:
            low = edge
        elif ties:
            return
        else:
            high = edge


@inlined
def _widest(points: Doubles, rows: Ints, otherwise: int, box: Doubles) -> int:
    """The feature that varies most in a sample of `rows`."""
    for j in range(points.shape[1]):
        box[0, j] = box[1, j] = 0
    sample, origin = rows[:: min(len(rows) // 24, len(rows) // 256 + 16) + 1], points[rows[0]]
    for row in sample:
        for j in range(points.shape[1]):
            offset = points[row, j] - origin[j]
            box[0, j] += offset
            box[1, j] += offset * offset
    axis, widest = otherwise, 0.0
    for j in range(points.shape[1]):
        spread = box[1, j] - box[0, j] * box[0, j] / len(sample)
        if spread > widest:
            axis, widest = j, spread
    return axis


@kernel_without_gil
def split(
    points: Doubles, order: Ints, leaf_size: int, axes: Ints, edges: Doubles, values: Doubles, box: Doubles
) -> None:
    """Fill in the nodes, and put `order` in leaf order. Leaves are full from the left.

    It goes depth first, so that a subtree's points stay in cache while all of it is built.
    """
    node, first, span = 1, 1, len(axes) * leaf_size  # `first` is the leftmost node of this level
    while first < len(axes):
        low = (node - first) * span
        middle, high = low + span // 2, min(low + span, len(order))
        if middle < high:
            axis = axes[node] = _widest(points, order[low:high], node % points.shape[1], box)
            for i in range(np.uint64(low), np.uint64(high)):
                values[i] = points[np.uint32(order[i]), np.uint64(axis)]
            _select(values, order, low, high, middle)
            left = values[low]
            for i in range(np.uint64(low), np.uint64(middle)):
                left = max(left, values[i])
            edges[node, 0], edges[node, 1] = left, values[middle]
        else:  # no right child
            edges[node, 0] = edges[node, 1] = np.inf
        if 2 * first < len(axes):
            node, first, span = 2 * node, 2 * first, span // 2
            continue
        while node & 1:
            node, first, span = node // 2, first // 2, span * 2
        if not node:
            return
        node += 1


@kernel_without_gil
def fill(points: Doubles, order: Ints, leaf_size: int, blocks: Doubles, rows: Ints) -> None:
    leaf_blocks = (leaf_size + BLOCK - 1) // BLOCK
    for i in range(len(order)):
        block, lane = i // leaf_size * leaf_blocks + i % leaf_size // BLOCK, i % leaf_size % BLOCK
        rows[block, lane] = order[i]
        for j in range(points.shape[1]):
            blocks[block, j * BLOCK + lane] = points[order[i], j]


@kernel_without_gil
def home_leaves(axes: Ints, edges: Doubles, queries: Doubles, leaves: Longs) -> None:
    for q in range(len(queries)):
        node = 1
        while node < len(axes):
            node = 2 * node + (queries[q, axes[node]] > edges[node, 0])
        leaves[q] = node


@kernel_without_gil
def descend(
    axes: Ints, edges: Doubles, blocks: Doubles, rows: Ints, leaf_blocks: int, allowed: Longs, squared: bool,
    floor: float, queries: Doubles, turns: Longs, ratio: float, best: Longs, k: int, scratch: Doubles,
    stack: Longs,
) -> int:  # fmt: skip
    """Search depth first, nearer child first. Returns the number of points measured.

    A box's distance is a sum over features, and a step down changes one term (Arya and Mount, 1993).
    `terms` holds those of the present box. The stack holds the far children still to be tried, and, as
    negative entries, the terms to put back on the way up.
    """
    terms, bounds, changes, reduced = scratch[0], scratch[1], scratch[2], scratch[3]
    dimension, measured = queries.shape[1], 0
    for q in turns:
        query, answers = queries[q], best[q]
        for j in range(dimension):
            terms[j] = 0
        node, bound, depth, limit = 1, 0.0, 0, ceiling(answers[k - 1])
        while node:
            while node < len(axes):
                axis = axes[node]
                past_left, before_right = query[axis] - edges[node, 0], edges[node, 1] - query[axis]
                right = past_left > before_right
                gap = past_left if right else before_right
                term = gap * gap if squared else gap
                node = 2 * node + right
                stack[depth], bounds[depth], changes[depth] = node ^ 1, bound - terms[axis] + term, term
                depth += bounds[depth] * ratio <= limit

            first = (node - len(axes)) * leaf_blocks
            for block in range(first, first + leaf_blocks):
                if not allowed[block]:
                    continue
                measured += BLOCK
                prefetch(rows, block * BLOCK)
                prefetch(rows, block * BLOCK + 16)
                a = b = c = d = splat(floor)
                for j in range(dimension):
                    at, x = (block * dimension + j) * BLOCK, splat(query[j])
                    e, f = load(blocks, at) - x, load(blocks, at + 8) - x
                    g, h = load(blocks, at + 16) - x, load(blocks, at + 24) - x
                    if squared:
                        a, b, c, d = a + e * e, b + f * f, c + g * g, d + h * h
                    else:
                        a, b, c, d = a + magnitude(e), b + magnitude(f), c + magnitude(g), d + magnitude(h)
                x = splat(limit)
                hits = at_most(a, x) | at_most(b, x) << 8 | at_most(c, x) << 16 | at_most(d, x) << 24
                hits &= allowed[block]
                if hits:
                    store(reduced, 0, a)
                    store(reduced, 8, b)
                    store(reduced, 16, c)
                    store(reduced, 24, d)
                    while hits:
                        lane = lowest_bit(hits)
                        hits &= hits - 1
                        keep(answers, pack(reduced[lane], rows[block, lane]))
                    limit = ceiling(answers[k - 1])

            node = 0
            while depth and not node:
                depth -= 1
                if stack[depth] < 0:
                    terms[~stack[depth]] = changes[depth]
                elif bounds[depth] * ratio <= limit:
                    node, bound = stack[depth], bounds[depth]
                    axis = axes[node >> 1]
                    stack[depth] = ~np.int64(axis)
                    terms[axis], changes[depth] = changes[depth], terms[axis]
                    depth += 1
    return measured
