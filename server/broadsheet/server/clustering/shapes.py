"""An ensemble for clusters of any shape, for library use.

The worker does not use it. A feed goes by the nearest centroid, and a ring or a spiral has none.
"""

import warnings
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.manifold import spectral_embedding
from sklearn.metrics import silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import kneighbors_graph

from .count import natural_count, supported_count
from .geometry import Floats, Ints, assign, compact, project, squares, unit
from .hierarchy import fragments, ward, ward_levels
from .members import Member, Method, hierarchical, k_means, state

_NEIGHBOURS = 10
_MIXTURE_AXES = 32  # A full covariance has d² numbers to estimate.
_SEALED = 0.002  # Borders that cut fewer links than this are all as good as none.
_POROUS = 0.2


def neighbour_graph(vectors: Floats, neighbours: int = _NEIGHBOURS) -> coo_array:
    """Symmetric links from each row to its nearest: 1 if both ends chose it, a half if one did."""
    chosen = kneighbors_graph(vectors, min(neighbours, len(vectors) - 1))
    return coo_array((chosen + chosen.T) / 2)


def spectral(neighbours: int, _: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means on the directions of the neighbour graph's smoothest eigenvectors."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Graph is not fully connected")  # Which is the easy case.
        graph = neighbour_graph(vectors, neighbours)
        embedding = spectral_embedding(
            graph, n_components=count, drop_first=False, random_state=state(random)
        )
    labels: Ints = KMeans(count, n_init=3, random_state=state(random)).fit_predict(unit(embedding))
    return labels


def linkage(share: float, _: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """Single linkage that makes no cluster smaller than `share` of an even one, so strays form none."""
    rows = len(vectors)
    gaps, sources, outside = np.full(rows, np.inf), np.zeros(rows, np.int32), np.ones(rows, bool)
    newest = 0
    for _step in range(rows - 1):  # Prim's spanning tree, in memory linear in the rows.
        outside[newest] = False
        distances = squares(vectors - vectors[newest])
        closer = outside & (distances < gaps)
        gaps[closer], sources[closer] = distances[closer], newest
        newest = int(np.where(outside, gaps, np.inf).argmin())
    groups, bridges = DisjointSet(range(rows)), []
    for row in np.argsort(gaps, kind="stable")[:-1].tolist():
        if min(groups.subset_size(row), groups.subset_size(sources[row])) >= share * rows / count:
            bridges.append(row)
        groups.merge(row, sources[row])
    joined = np.setdiff1d(np.arange(1, rows), bridges[::-1][: count - 1]).astype(np.int32)
    tree = coo_array((np.ones(len(joined)), (joined, sources[joined])), shape=(rows, rows))
    labels: Ints = connected_components(tree, directed=False)[1]
    return labels


def mixture(
    covariance: str, fitting: Floats, vectors: Floats, count: int, random: np.random.Generator
) -> Floats:
    """Soft memberships of Gaussians that may be stretched."""
    if vectors.shape[1] > _MIXTURE_AXES:
        both = project(np.vstack([fitting, vectors]), _MIXTURE_AXES, False)
        fitting, vectors = both[: len(fitting)], both[len(fitting) :]
    floor = 1e-4 * float(fitting.var(axis=0).mean()) + 1e-12
    model = GaussianMixture(
        count, covariance_type=covariance, reg_covar=floor, n_init=2, random_state=state(random)
    )
    memberships: Floats = model.fit(fitting).predict_proba(vectors)
    return memberships


def plan_shapes(count: int, rows: int, seed: int) -> list[Member]:
    """The ensemble for `count` clusters of `rows` rows."""
    methods: list[tuple[str, Method]] = [
        ("k-means", k_means),
        ("ward", hierarchical),
        ("k-means", k_means),
        *((f"{kind} mixture", partial(mixture, kind)) for kind in ("full", "diag", "full", "tied")),
        *((f"spectral, {size} neighbours", partial(spectral, size)) for size in (7, 12, 20)),
        *((f"linkage, least size {share}", partial(linkage, share)) for share in (0.02, 0.15, 0.4)),
    ]
    random = np.random.default_rng(seed)
    fitting = max(rows * 9 // 10, 10 * count)
    return [Member(name, method, count, state(random), fitting) for name, method in methods]


def trust(graph: coo_array, labellings: list[Ints], count: int) -> list[float]:
    """A weight for each member: the fewer of its clusters' links that leave them, the more it counts."""
    leaks = [_leak(graph, labels, count) + _SEALED for labels in labellings]
    return [(min(leaks) / leak) ** 2 for leak in leaks]


def count_shapes(vectors: Floats, graph: coo_array, most: int, seed: int) -> int:
    """The number of islands or of separate round groups, whichever is more; else the best silhouette's."""
    smallest = max(5, len(vectors) // (10 * most))
    most = min(most, len(vectors) // smallest)
    if most < 2:
        return 1
    islands = int((np.bincount(connected_components(graph)[1]) >= smallest).sum())
    groups = natural_count(vectors, most, smallest, seed) or 1
    pieces = fragments(vectors, 3 * most, seed)
    # A sparse shell round a dense core can pass for many round groups, but their borders leak.
    if 1 < islands < groups and _leak(graph, ward(vectors, pieces, groups), groups) > _POROUS:
        groups = islands
    if max(islands, groups) > 1:
        return min(max(islands, groups), most)
    rows, scores = vectors[:2000], {1: 0.0}
    for _, means, _ in ward_levels(vectors, pieces):
        labels = assign(rows, means)
        if 1 < (count := len(np.unique(labels))) <= min(most, supported_count(len(vectors))):
            scores[count] = silhouette_score(rows, labels)
    return max(scores, key=scores.__getitem__)


def _leak(graph: coo_array, labels: Ints, count: int) -> float:
    """The mean share of a cluster's links that leave it. One that is missing counts as all border."""
    labels = compact(labels)
    crossing = graph.data * (labels[graph.row] != labels[graph.col])
    shares = np.bincount(labels[graph.row], crossing) / np.bincount(labels[graph.row], graph.data)
    return (float(shares.sum()) + max(0, count - len(shares))) / count
