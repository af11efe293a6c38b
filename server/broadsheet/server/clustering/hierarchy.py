"""Ward's hierarchy over many small k-means clusters, which costs time linear in the readers."""

from collections.abc import Iterator

import numpy as np

from broadsheet.server.jit import kernel_without_gil

from .geometry import Cells, Floats, Ints, compact, middles
from .kmeans import KMeans, spread_rows


def fragments(vectors: Floats, count: int, seed: int, *, rough: bool = False) -> Ints:
    """Labels from 0, with no gaps, that cut the rows into at most `count` small clusters.

    `rough` ones take a third of the time, and will do as a start that is then improved.
    """
    if len(vectors) <= count:
        return np.arange(len(vectors))
    trials, steps = (2, 3) if rough else (2 + int(np.log(count)), 10)
    model = KMeans(vectors, count)
    model.add(spread_rows(vectors, count, trials, np.random.default_rng(seed)))
    model.improve(steps)
    return compact(model.labels)


def ward_levels(vectors: Floats, labels: Ints) -> Iterator[tuple[Ints, Floats, float]]:
    """Merge the clusters of `labels` two at a time, always the pair that adds least squared distance.

    Yields every level from the finest to a single cluster: the cluster that each of those has joined, from 0
    with no gaps; the clusters' means; and what the merge that made it cost. SciPy's linkage cannot do this,
    since it takes no sizes for its points.
    """
    means = middles(vectors, labels).astype(np.float64)
    sizes = np.bincount(labels).astype(np.float64)
    costs = Cells(means).distances(means) / (1 / sizes + 1 / sizes[:, None])
    np.fill_diagonal(costs, np.inf)
    owner = np.arange(len(means))
    yield owner.copy(), means.astype(np.float32), 0.0
    for _ in range(len(means) - 1):
        into, gone = divmod(int(costs.argmin()), len(means))
        cost = float(costs[into, gone])
        _merge(into, gone, means, sizes, costs)
        owner[owner == gone], alive = into, sizes > 0
        yield (alive.cumsum() - 1)[owner], means[alive].astype(np.float32), cost


@kernel_without_gil
def _merge(into: int, gone: int, means: Floats, sizes: Floats, costs: Floats) -> None:
    """Joins one cluster to another, leaving it size 0, and updates the cost of each merge with either."""
    share = sizes[gone] / (sizes[into] + sizes[gone])
    for feature in range(means.shape[1]):
        means[into, feature] += share * (means[gone, feature] - means[into, feature])
    sizes[into], sizes[gone] = sizes[into] + sizes[gone], 0
    for other in range(len(means)):
        costs[gone, other] = costs[other, gone] = np.inf
        if sizes[other] and other != into:
            square = 0.0
            for feature in range(means.shape[1]):
                square += (means[other, feature] - means[into, feature]) ** 2
            costs[into, other] = costs[other, into] = square / (1 / sizes[other] + 1 / sizes[into])


def ward(vectors: Floats, labels: Ints, count: int) -> Ints:
    """The first level of `ward_levels` with at most `count` clusters."""
    return next(joined for joined, means, _ in ward_levels(vectors, labels) if len(means) <= count)[labels]
