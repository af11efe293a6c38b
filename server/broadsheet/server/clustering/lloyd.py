"""The kernels of `KMeans`.

Rows are taken in blocks. A centroid that has moved is measured again only against the blocks in which, by the
triangle inequality, it could now be some row's nearest. That skips most blocks if like rows lie together.
"""

from typing import NamedTuple

import numpy as np

from broadsheet.server.index.arrays import Doubles, Longs, Mask, Singles
from broadsheet.server.index.simd import greater, lesser, load, splat, store
from broadsheet.server.jit import inlined, kernel_with_gil, kernel_without_gil

from .distances import BLOCK, measure


class State(NamedTuple):
    """n rows in B blocks, and S slots for centroids."""

    rows: Singles
    blocks: Singles
    points: Singles
    """(S, d): the centroid in each slot."""
    used: Mask
    table: Singles
    """(B, S, BLOCK): squared distances, as last measured; infinite for a slot that is not used."""
    closest: Singles
    """(B, S): the distance from the block's closest row, as last measured."""
    drift: Singles
    """(B, S): how far the centroid has moved since."""
    reach: Singles
    """(B,): the farthest that a row of the block is from its nearest centroid."""
    labels: Longs
    """(n,): the slot of each row's nearest centroid, or −1 at first."""
    errors: Singles
    """(B × BLOCK,): each row's squared distance to it."""
    seconds: Singles
    """(B × BLOCK,): and to the next nearest, as last measured."""
    sums: Doubles
    """(S, d): of each slot's rows."""
    sizes: Doubles


@kernel_without_gil
def assign(state: State, thorough: bool) -> None:
    """Gives each row its nearest centroid. Be `thorough` after freeing a slot, or to read `seconds`."""
    for block in range(len(state.blocks)):
        searched = -1.0
        changed = _measure_rivals(state, block) or thorough
        # A row's centroid may have moved away from it, which brings others within the block's reach.
        while changed and state.reach[block] > searched:
            searched = state.reach[block]
            _find_nearest(state, block, np.inf if thorough else searched)
            if state.reach[block] > searched:
                _measure_rivals(state, block)
        if changed:
            _relabel(state, block)


@kernel_with_gil
def move(state: State, spherical: bool, least_gain: float, stride: float) -> bool:
    """Moves centroids `stride` times the way to their rows' mean, if reaching it saves `least_gain`."""
    moved = False
    for slot in range(len(state.used)):
        if not state.sizes[slot]:
            continue
        point = state.points[slot]
        target = state.sums[slot] / state.sizes[slot]
        if spherical:
            target /= max(_length(target), 1e-30)
        step = target - point
        if state.sizes[slot] * _length(step) ** 2 > least_gain:
            for feature in range(len(point)):
                target[feature] = point[feature] + stride * step[feature]
            scale = 1 / max(_length(target), 1e-30) if spherical else 1.0
            for feature in range(len(point)):
                step[feature] = np.float32(scale * target[feature]) - point[feature]
                point[feature] = scale * target[feature]
            distance, moved = _length(step), True
            for block in range(len(state.blocks)):
                state.drift[block, slot] += distance
    return moved


@inlined
def _length(vector: Doubles) -> float:
    square = 0.0
    for at in range(len(vector)):
        square += vector[at] * vector[at]
    return float(np.sqrt(square))


@inlined
def _measure_rivals(state: State, block: int) -> bool:
    """Measures to each moved centroid that could be nearest to a row of the block. False if there is none."""
    distances, closest, drift, found = state.table[block], state.closest[block], state.drift[block], False
    for slot in range(len(drift)):
        if drift[slot] and closest[slot] - drift[slot] <= state.reach[block]:
            measure(distances, slot * BLOCK, state.points[slot], state.blocks, block)
            # Non-negative floats sort as their bits do, and LLVM finds the least integer with vector code.
            least = np.int32(2**31 - 1)
            for lane in range(BLOCK):
                least = min(least, np.float32(distances[slot, lane]).view(np.int32))
            closest[slot], drift[slot], found = np.sqrt(np.int32(least).view(np.float32)), 0, True
    return found


@inlined
def _find_nearest(state: State, block: int, within: float) -> None:
    """Each row's two least distances to the centroids that were `within` that distance of the block."""
    distances, closest, first = state.table[block], state.closest[block], block * BLOCK
    for lane in range(first, first + BLOCK, 16):
        store(state.errors, lane, splat(np.float32(np.inf)))
        store(state.seconds, lane, splat(np.float32(np.inf)))
    for slot in range(len(closest)):
        if closest[slot] <= within:
            for lane in range(0, BLOCK, 16):
                these, least = load(distances, slot * BLOCK + lane), load(state.errors, first + lane)
                second = lesser(load(state.seconds, first + lane), greater(least, these))
                store(state.errors, first + lane, lesser(least, these))
                store(state.seconds, first + lane, second)
    most = np.int32(0)
    for row in range(first, min(first + BLOCK, len(state.rows))):
        most = max(most, np.float32(state.errors[np.uint64(row)]).view(np.int32))
    state.reach[block] = np.sqrt(np.int32(most).view(np.float32))


@inlined
def _relabel(state: State, block: int) -> None:
    """Moves each row whose centroid is no longer a nearest one to the first that is."""
    distances, first = state.table[block], block * BLOCK
    for row in range(first, min(first + BLOCK, len(state.rows))):
        old, error = state.labels[row], state.errors[row]
        if old < 0 or distances[old, row - first] != error:
            new = 0
            for new in range(len(distances)):
                if state.closest[block, new] <= state.reach[block] and distances[new, row - first] == error:
                    break
            state.labels[row] = new
            _count(state, row, new, 1)
            if old >= 0:
                _count(state, row, old, -1)


@inlined
def _count(state: State, row: int, slot: int, sign: int) -> None:
    sums, values = state.sums[slot], state.rows[row]
    state.sizes[slot] += sign
    for feature in range(len(values)):
        sums[feature] += sign * np.float64(values[feature])
