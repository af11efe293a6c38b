"""How far a reader belongs to each cluster. It is compiled, since a server asks for one reader at a time."""

import math

import numpy as np

from broadsheet.server.jit import kernel_with_gil

from .distances import BLOCK, measure
from .geometry import Floats


@kernel_with_gil
def weigh(distances: Floats, steepness: Floats) -> Floats:
    """Float64 memberships from each reader's squared distances to the centroids: (n, K or more) to (n, K)."""
    weights = np.zeros((len(distances), len(steepness)))
    for row in range(len(distances)):
        own, total = 0, 0.0
        for k in range(len(steepness)):
            own = k if distances[row, k] < distances[row, own] else own
        for k in range(len(steepness)):
            # The cap settles ties as `Clusters.nearest` does.
            exponent = min((distances[row, own] - distances[row, k]) * steepness[own, k], -1e-6)
            weights[row, k] = 1.0 if k == own else math.exp(exponent)
            total += weights[row, k]
        for k in range(len(steepness)):
            weights[row, k] /= total
    return weights


@kernel_with_gil
def weigh_one(vector: Floats, blocks: Floats, steepness: Floats) -> tuple[Floats, float]:
    """One reader's memberships, (K,), and their least squared distance to the centroids in `blocks`."""
    distances = np.empty((1, len(blocks) * BLOCK), np.float32)
    for block in range(len(blocks)):
        measure(distances, block * BLOCK, vector, blocks, block)
    least = np.inf
    for k in range(len(steepness)):
        least = min(least, distances[0, k])
    return weigh(distances, steepness)[0], least
