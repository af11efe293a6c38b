"""How good a run's clusters are, and whether they are too much worse than the serving ones to publish."""

import numpy as np

from .clusters import Clusters
from .geometry import Cells, Floats, Ints, compact, loss, middles, overlap, totals


def regression(previous: Clusters | None, found: Clusters, vectors: Floats) -> str | None:
    """A sentence if `found` fits these readers much worse than `previous`, made to the same request.

    Fewer clusters always leave more distance, so they are worse only if they are less distinct too.
    """
    variance = float(vectors.var(axis=0, dtype=np.float64).sum())
    if not previous or previous.request != found.request or variance < 1e-12:
        return None
    before, after = (_explained(clusters, vectors, variance) for clusters in (previous, found))
    old, new = (silhouette(clusters, vectors) or 0 for clusters in (previous, found))
    if before - after < 0.15 or new >= old:
        return None
    return (
        f"The new clusters explain {after:.0%} of the differences between readers, with a silhouette of "
        f"{new:.2f}; the serving ones explain {before:.0%}, with {old:.2f}."
    )


def _explained(clusters: Clusters, vectors: Floats, variance: float) -> float:
    return 1 - loss(vectors, middles(vectors, clusters.nearest(vectors))) / variance


def silhouette(clusters: Clusters, vectors: Floats) -> float | None:
    """On the first rows. None unless they fall in several clusters, and some share one."""
    rows = vectors[:2000]
    labels = compact(clusters.nearest(rows))
    sizes, every = np.bincount(labels), np.arange(len(rows))
    if not 1 < len(sizes) < len(rows):
        return None
    sums = totals(np.sqrt(Cells(rows).distances(rows)), labels, len(sizes))  # By cluster, then by row.
    own = sums[labels, every] / np.maximum(sizes[labels] - 1, 1)
    sums[labels, every] = np.inf
    other = (sums / sizes[:, None]).min(axis=0)
    return float(np.mean((other - own) / np.maximum(np.maximum(own, other), 1e-30) * (sizes[labels] > 1)))


def agreement(left: Ints, right: Ints) -> float:
    """The adjusted Rand index of two labellings from 0: 1 if they are the same, and 0 by chance."""
    table = overlap(left, right, (int(left.max()) + 1, int(right.max()) + 1))
    both, in_left, in_right, in_all = (
        float((sizes * (sizes - 1.0)).sum()) for sizes in (table, table.sum(1), table.sum(0), table.sum())
    )
    if both == in_left == in_right:
        return 1.0
    expected = in_left * in_right / in_all
    return (both - expected) / ((in_left + in_right) / 2 - expected)
