"""How good a run's clusters are, and whether they are too much worse than the serving ones to publish."""

import numpy as np
from sklearn.metrics import silhouette_score

from .clusters import Clusters
from .geometry import Floats, loss, middles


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
    labels = clusters.nearest(rows)
    return float(silhouette_score(rows, labels)) if 1 < len(np.unique(labels)) < len(labels) else None
