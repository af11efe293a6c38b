"""How far a reader belongs to each cluster. It is compiled, since a server asks for one reader at a time."""

import math

import numpy as np

from broadsheet.server.jit import kernel_with_gil

from .geometry import Floats


@kernel_with_gil
def weigh(distances: Floats, steepness: Floats) -> Floats:
    """Float64 memberships from each reader's squared distances to the centroids, both (n, K)."""
    weights = np.zeros(distances.shape)
    for row in range(len(distances)):
        own, total = 0, 0.0
        for k in range(distances.shape[1]):
            own = k if distances[row, k] < distances[row, own] else own
        for k in range(distances.shape[1]):
            # The cap settles ties as `Clusters.nearest` does.
            exponent = min((distances[row, own] - distances[row, k]) * steepness[own, k], -1e-6)
            weights[row, k] = 1.0 if k == own else math.exp(exponent)
            total += weights[row, k]
        for k in range(distances.shape[1]):
            weights[row, k] /= total
    return weights


@kernel_with_gil
def distances_from(vector: Floats, centroids: Floats) -> tuple[Floats, float]:
    """One reader's squared distances to the centroids, (1, K), and the least of them."""
    distances, least = np.zeros((1, len(centroids)), np.float32), np.inf
    for k in range(len(centroids)):
        square = np.float32(0)
        for j in range(len(vector)):
            square += (vector[j] - centroids[k, j]) * (vector[j] - centroids[k, j])
        distances[0, k], least = square, float(square) if square < least else least
    return distances, least
