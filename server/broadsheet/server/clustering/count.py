"""How many clusters the readers call for.

Real readers shade into each other, and the usual indices then favour two or three clusters, which
would make poor editions. So the question comes in two parts: are there clearly separate groups, and
if there are not, how many clusters can this many readers support?
"""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.jit import kernel_without_gil

from .distances import table_of
from .geometry import Cells, Floats, Ints, compact, middles, spacing
from .hierarchy import fragments, ward, ward_levels
from .kmeans import KMeans

MOST_GROUPS = 128
"""No more separate groups than this are looked for."""

_BORDERLAND = 0.2  # Of the way from a border to the reader's own centroid.
_MAIN_AXES = 8
_VARIED = 0.06
_INCUMBENCY = 1.3  # The serving number needs less evidence, or a borderline site would flip daily.


@dataclass(frozen=True)
class _Level:
    """One level of Ward's hierarchy."""

    groups: int
    """Its clusters that are large enough and distinct enough to keep."""
    silhouette: float
    borderers: float
    """The share of readers who are close to a border."""


def supported_count(readers: int) -> int:
    """Clusters for readers with no separate groups: both their number and their size grow as √n."""
    return max(1, round(readers**0.5 / 2))


def natural_count(
    vectors: Floats, most: int, smallest: int, seed: int, incumbent: int | None = None
) -> int | None:
    """The number of clearly separate groups of at least `smallest` rows, or None if there are none.

    It may exceed `most` a little. Where groups lie within groups, it is the finest clear level.
    """
    most = min(most + most // 4, MOST_GROUPS)
    levels: dict[int, _Level] = {}
    costs: dict[int, float] = {}  # Of the merge that leaves so many clusters.
    pieces = fragments(vectors, max(2, min(2 * most + 8, len(vectors) // 3)), seed)
    model = KMeans(vectors, int(pieces.max()) + 1)
    for _, means, cost in ward_levels(vectors, pieces):
        count = len(means)
        costs[count] = cost
        # Levels beyond `most` serve only for comparison, so a few of them are enough.
        if count > 1 and (count <= most or count % 8 == 0 or not levels):
            levels[count] = _measure(model, means, smallest)

    def clear(count: int) -> bool:
        level, slack = levels[count], _INCUMBENCY if levels[count].groups == incumbent else 1
        finer = [other.silhouette for at, other in levels.items() if at > count]
        if level.groups < 2 or level.silhouette < 0.9 * max(finer, default=0):
            return False
        # Either merging two of its clusters costs several times what splitting one would save...
        split = costs[count] if finer else float(_spread(vectors, pieces).max())
        if costs[count - 1] * slack > split * max(3, 1 + 50 * level.borderers):
            return True
        # ...or, as when sizes are very unequal, the silhouette peaks here and the borders are empty.
        doubled = levels[min((at for at in levels if at >= 2 * count), default=max(levels))]
        return (
            level.silhouette == best
            and level.silhouette * slack > 1.5 * doubled.silhouette
            and level.borderers < slack * (0.01 + 0.025 * np.log2(count))
        )

    best = max((level.silhouette for level in levels.values()), default=0)
    found = [at for at in levels if at <= most and levels[at].silhouette >= best / 2 and clear(at)]
    if not found:
        return None
    count = max(found)
    labels = ward(vectors, pieces, count)
    # One far group makes a clear level of itself and "everybody else", who may be anything but alike.
    between = sum(cost for at, cost in costs.items() if at < count)
    within = sum(cost for at, cost in costs.items() if count <= at < supported_count(len(vectors)))
    lopsided = np.bincount(labels).max() > 0.75 * len(labels) and within > between
    return None if lopsided or _variety(vectors, labels) > _VARIED else levels[count].groups


def _variety(vectors: Floats, labels: Ints) -> float:
    """How much the readers within groups differ by tastes that the groups do not express.

    It is the variance above noise along the main axes that the centroids do not span, as a share of the
    squared distance between neighbouring centroids. A site in two languages has much; one taste, none.
    """
    centroids = middles(vectors, labels)
    unspanned = np.linalg.svd(centroids)[2][len(centroids) :]
    if not len(unspanned):
        return 0.0
    rest = (vectors - centroids[labels]) @ unspanned.T
    variances = np.linalg.eigvalsh(rest.T @ rest / len(rest))
    excess = variances[-_MAIN_AXES:] - 2 * np.median(variances)  # Sampling spreads noise that far.
    return float(excess.clip(0).sum() / np.median(spacing(centroids)))


def _spread(vectors: Floats, labels: Ints) -> Floats:
    """Each cluster's sum of squared distances: the most that splitting it could save."""
    return np.bincount(labels, ((vectors - middles(vectors, labels)[labels]) ** 2).sum(axis=1)).astype(float)


def _measure(model: KMeans, means: Floats, smallest: int) -> _Level:
    """The level whose clusters have these means, after one of Lloyd's steps."""
    model.reset(means)
    labels, centroids, sizes = compact(model.labels), model.means(), model.sizes[model.sizes > 0]
    if len(sizes) < 2:
        return _Level(1, 0.0, 0.0)
    table, rows = table_of(centroids, model.blocks), np.arange(len(labels))
    inside = table[labels, rows]
    table[labels, rows] = np.inf
    # Root-mean-square distances to a cluster's readers stand in for mean ones: they need no pairs.
    variances = np.bincount(labels, inside) / sizes
    own = np.sqrt((inside + variances[labels]) * (sizes / np.maximum(sizes - 1, 1))[labels])
    margins = np.float32(_BORDERLAND) * Cells(centroids).distances(centroids)
    other, border = np.full((2, len(labels)), np.inf, np.float32)
    _rivals(table, labels, variances.astype(np.float32), margins, other, border)
    other, near = np.sqrt(other), border < inside
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-30) * (sizes[labels] > 1)
    # A piece that straddles two groups can outlast the merging. Unlike the readers of a small taste,
    # its own are nearer to other clusters than to each other.
    straddling = (np.bincount(labels, widths) < 0) & (sizes < np.median(sizes))
    groups = (sizes >= smallest) & ~straddling
    return _Level(int(groups.sum()), float(widths.mean()), float(near.mean()))


@kernel_without_gil
def _rivals(
    table: Floats, labels: Ints, variances: Floats, margins: Floats, other: Floats, border: Floats
) -> None:
    """Lowers two figures of each row to their least over the clusters, which are the rows of `table`.

    `other` is the mean squared distance to a cluster's readers. `border` is the squared distance to its
    centroid, less the margin between that cluster and the row's own.
    """
    for k in range(len(table)):
        distances, variance, margin = table[k], variances[k], margins[k]
        for row in range(len(labels)):
            mean, least = distances[row] + variance, other[row]
            other[row] = mean if mean < least else least
        for row in range(len(labels)):
            reach, least = distances[row] - margin[np.uint64(labels[row])], border[row]
            border[row] = reach if reach < least else least
