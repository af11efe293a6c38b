"""How many clusters the readers call for."""

import numpy as np

from .geometry import Cells, Floats, Ints, middles
from .hierarchy import fragments, ward_levels


def silhouette(vectors: Floats, labels: Ints) -> float:
    """The silhouette with root-mean-square distances, which needs no table of pairs."""
    table = Cells(middles(vectors, labels)).distances(vectors)
    rows, sizes = np.arange(len(labels)), np.bincount(labels)
    inside = table[rows, labels]
    table += np.bincount(labels, inside) / sizes
    own = np.sqrt(table[rows, labels] * (sizes / np.maximum(sizes - 1, 1))[labels])
    table[rows, labels] = np.inf
    other = np.sqrt(table.min(axis=1))
    return float(np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-30) * (sizes[labels] > 1)))


def natural_count(vectors: Floats, most: int, seed: int) -> int | None:
    """The number of clearly separate groups, or None if readers shade into each other."""
    scores = {}
    for labels, _ in ward_levels(vectors, fragments(vectors, 2 * most + 8, seed)):
        if 1 <= labels.max() < most:
            scores[int(labels.max()) + 1] = silhouette(vectors, labels)
    if not scores:
        return None
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0.3 else None
