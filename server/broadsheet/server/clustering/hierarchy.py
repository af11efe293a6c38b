"""Ward's hierarchy over many small k-means clusters, which costs time linear in the readers."""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import KMeans

from .geometry import Cells, Floats, Ints, compact, middles, squares


def fragments(vectors: Floats, count: int, seed: int) -> Ints:
    """Labels from 0, with no gaps, that cut the rows into at most `count` small clusters."""
    if len(vectors) <= count:
        return np.arange(len(vectors))
    return compact(KMeans(count, n_init=1, max_iter=10, random_state=seed).fit(vectors).labels_)


def ward_levels(vectors: Floats, labels: Ints) -> Iterator[tuple[Ints, float]]:
    """Merge the clusters of `labels` two at a time, always the pair that adds least squared distance.

    Yields every level from the finest to a single cluster: the labels, from 0 with no gaps, and what the
    merge that made it cost. SciPy's linkage cannot do this, since it takes no sizes for its points.
    """
    means = middles(vectors, labels).astype(np.float64)
    sizes = np.bincount(labels).astype(np.float64)
    costs = Cells(means).distances(means) / (1 / sizes + 1 / sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    alive, owner = np.ones(len(means), bool), np.arange(len(means))
    yield labels, 0.0
    for _ in range(len(means) - 1):
        into, gone = divmod(int(costs.argmin()), len(means))
        cost = float(costs[into, gone])
        means[into] = (sizes[into] * means[into] + sizes[gone] * means[gone]) / (sizes[into] + sizes[gone])
        sizes[into] += sizes[gone]
        alive[gone], owner[owner == gone] = False, into
        row = np.where(alive, squares(means - means[into]) / (1 / sizes + 1 / sizes[into]), np.inf)
        row[into] = np.inf
        costs[into] = costs[:, into] = row
        costs[gone] = costs[:, gone] = np.inf
        yield (np.cumsum(alive) - 1)[owner][labels], cost


def ward(vectors: Floats, labels: Ints, count: int) -> Ints:
    """The first level of `ward_levels` with at most `count` clusters."""
    return next(level for level, _ in ward_levels(vectors, labels) if level.max() < count)
