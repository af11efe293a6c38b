"""From a first guess to centroids fit to serve: settled, as many as asked for, and none too small."""

import numpy as np

from .geometry import Floats, Ints, assign, middles, squares
from .kmeans import KMeans

_SETTLED = 1e-5  # Lloyd's steps stop when no centroid's move would save this share of a mean cluster's loss.


def refine(vectors: Floats, centroids: Floats, spherical: bool, steps: int = 30) -> Floats:
    """Lloyd's steps from `centroids`. One that loses all its readers is dropped."""
    model = KMeans.around(vectors, centroids, len(centroids), spherical)
    model.improve(steps - 1, _SETTLED)
    return model.means()


def halve(vectors: Floats) -> tuple[float, Ints]:
    """Cut a cluster in two: the squared distance saved, and each row's half. (0, zeros) if it is a point."""
    centred = vectors - vectors.mean(axis=0)
    axis = centred[squares(centred).argmax()]
    for _ in range(8):  # Power iteration towards the direction of most spread.
        axis = centred.T @ (centred @ (axis / max(float(np.abs(axis).max()), 1e-30)))
    sides = (centred @ (axis / max(float(np.abs(axis).max()), 1e-30)) > 0).astype(np.int64)
    sides = assign(centred, refine(centred, middles(centred, sides), False, steps=5))
    if sides.min() == sides.max():
        return 0.0, np.zeros_like(sides)
    return float(np.bincount(sides) @ squares(middles(centred, sides))), sides


def prune(vectors: Floats, centroids: Floats, smallest: int) -> Floats:
    """Drop centroids, emptiest first, until each is the nearest for at least `smallest` readers."""
    labels = assign(vectors, centroids)
    while len(centroids) > 1:
        sizes = np.bincount(labels, minlength=len(centroids))
        least = int(sizes.argmin())
        if sizes[least] >= smallest:
            break
        centroids = np.delete(centroids, least, axis=0)
        orphans = labels == least
        labels = labels - (labels > least)
        labels[orphans] = assign(vectors[orphans], centroids)
    return centroids


def grow(vectors: Floats, centroids: Floats, count: int, smallest: int, spherical: bool) -> Floats:
    """Halve the clusters that gain most by it, until there are `count` or no halves are large enough."""
    if len(centroids) >= count:
        return centroids
    labels = assign(vectors, centroids)

    def option(rows: Ints) -> tuple[float, Ints, Ints]:
        gain, sides = halve(vectors[rows]) if len(rows) >= 2 * smallest else (0.0, np.zeros_like(rows))
        return gain * (np.bincount(sides, minlength=2).min() >= smallest), rows, sides

    points = list(centroids)
    options = [option(np.flatnonzero(labels == at)) for at in range(len(points))]
    while len(points) < count:
        best = int(np.argmax([gain for gain, _, _ in options]))
        gain, rows, sides = options[best]
        if not gain:
            break
        points[best], other = middles(vectors[rows], sides, spherical)
        points.append(other)
        options[best] = option(rows[sides == 0])
        options.append(option(rows[sides == 1]))
    return np.array(points)


def settle(vectors: Floats, centroids: Floats, count: int, smallest: int, spherical: bool) -> Floats:
    """Up to `count` refined centroids, each the nearest for at least `smallest` readers."""
    for _ in range(4):
        centroids = grow(vectors, centroids, count, smallest, spherical)
        refined = refine(vectors, centroids, spherical)
        centroids = prune(vectors, refined, smallest)
        if len(centroids) == count:
            break
    return centroids


def exactly(vectors: Floats, centroids: Floats, count: int, spherical: bool) -> Floats:
    """`count` centroids with a reader each, however few; fewer only if readers cannot be told apart."""
    for _ in range(count):
        before = len(centroids)
        if before >= count:
            break
        centroids = prune(vectors, grow(vectors, centroids, count, 1, spherical), 1)
        if len(centroids) <= before:
            break
    return centroids
