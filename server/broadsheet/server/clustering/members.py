"""The clusterings that make up the worker's ensemble.

A consensus is only as steady as its members are near the same good answer, so none of them stops at
the first local optimum: each goes on moving its least useful centroids to where they are most needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from .centroids import drop_least_useful
from .geometry import Cells, Floats, Ints, assign, loss, middles, unit
from .hierarchy import fragments, ward

Method = Callable[[Floats, Floats, int, np.random.Generator], Ints | Floats]
"""Rows to fit on, n rows to label and a number of clusters, to labels (n,) or memberships (n, K)."""
Lloyd = Callable[[Floats, Floats, int], Floats]
"""Rows, centroids and a number of steps, to better centroids."""

_ROUNDS = 16
_WORTHWHILE = 3e-4  # The share of the loss that a round of moves must save.


@dataclass(frozen=True)
class Member:
    """One clustering to be made."""

    name: str
    method: Method
    clusters: int
    seed: int
    rows: int
    """How many rows it draws to fit on."""


def state(random: np.random.Generator) -> int:
    """A seed for a library that takes no Generator."""
    return int(random.integers(2**31))


def k_means(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means on nine tenths of the features."""
    width = vectors.shape[1]
    # Features are drawn after a random rotation, or a taste that lives in one of them would vanish.
    axes = np.linalg.qr(random.normal(size=(width, width)))[0][:, : width - width // 10].astype(vectors.dtype)
    rows = fitting @ axes
    start = KMeans(count, n_init=1, max_iter=1, random_state=state(random)).fit(rows).cluster_centers_
    return assign(vectors @ axes, _relocate(rows, start, _flat_steps, random))


def spherical_k_means(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means by angle."""
    return assign(vectors, _relocate(fitting, _ward_centroids(fitting, count, random), _round_steps, random))


def hierarchical(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """Ward's method over small k-means clusters, with its borders then straightened."""
    return assign(vectors, _relocate(fitting, _ward_centroids(fitting, count, random), _flat_steps, random))


def gaussian_mixture(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Floats:
    """Soft memberships of round Gaussians, each with its own weight and spread."""
    means = _relocate(fitting, _ward_centroids(fitting, count, random), _flat_steps, random)
    # Also a floor for every variance, or a component would collapse onto a pile of identical readers.
    variance = (loss(fitting, means) + 1e-6 * float(fitting.var(axis=0).sum())) / fitting.shape[1] + 1e-30
    model = GaussianMixture(
        len(means),
        covariance_type="spherical",
        init_params="random_from_data",
        weights_init=np.full(len(means), 1 / len(means)),
        means_init=means,
        precisions_init=np.full(len(means), 1 / variance),
        reg_covar=variance,
        max_iter=3,
        random_state=0,
    )
    memberships: Floats = model.fit(fitting.astype(np.float64)).predict_proba(vectors.astype(np.float64))
    return memberships.astype(np.float32)


def plan(size: int, count: int, rows: int, spherical: bool, seed: int) -> list[Member]:
    """An ensemble of `size` for `count` clusters. The first four have that count; the rest vary round it."""
    angular: tuple[str, Method] = ("spherical k-means", spherical_k_means)
    linked: tuple[str, Method] = ("ward", hierarchical)
    methods = [
        linked,
        ("k-means", k_means),
        angular if spherical else linked,
        ("gaussian mixture", gaussian_mixture),
    ]
    step = max(1, round(count * 0.05))
    counts = [max(2, count + shift) for shift in (0, step, 0, -step) for _ in methods]
    random = np.random.default_rng(seed)
    return [
        Member(name, method, clusters, state(random), rows)
        for (name, method), clusters in islice(zip(cycle(methods), cycle(counts)), size)
    ]


def _ward_centroids(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    return middles(rows, ward(rows, fragments(rows, 3 * count, state(random)), count))


def _flat_steps(rows: Floats, centroids: Floats, steps: int) -> Floats:
    result: Floats = (
        KMeans(len(centroids), init=centroids, n_init=1, max_iter=steps).fit(rows).cluster_centers_
    )
    return result


def _round_steps(rows: Floats, centroids: Floats, steps: int) -> Floats:
    model = faiss.Kmeans(
        rows.shape[1],
        len(centroids),
        niter=steps,
        spherical=True,
        min_points_per_centroid=1,
        max_points_per_centroid=len(rows),
    )
    model.train(rows, init_centroids=unit(centroids))
    return unit(np.asarray(model.centroids))


def _relocate(rows: Floats, centroids: Floats, lloyd: Lloyd, random: np.random.Generator) -> Floats:
    """Escape local optima, after Fritzke's breathing k-means.

    A round adds centroids to the worst-fitted clusters and then drops as many of the least useful.
    Each round that gains nothing moves one fewer, down to none.
    """
    count = len(centroids)
    best = centroids = lloyd(rows, centroids, 8)
    least = loss(rows, best)
    moves = min(max(2, count // 12), 8, count, len(rows) - count)
    for _ in range(_ROUNDS):
        if moves <= 0 or not least:
            break
        labels, errors = Cells(centroids).nearest(rows)
        worst = np.argsort(-np.bincount(labels, errors, count), kind="stable")[:moves]
        # Each newcomer leans towards a reader of its cluster, drawn by that reader's error.
        races = errors / random.exponential(size=len(rows))
        leads = [np.where(labels == cluster, races, -1).argmax() for cluster in worst]
        crowded = lloyd(rows, np.vstack([centroids, 0.9 * centroids[worst] + 0.1 * rows[leads]]), 5)
        centroids = lloyd(rows, drop_least_useful(rows, crowded, count), 6)
        reached = loss(rows, centroids)
        if reached < least * (1 - _WORTHWHILE):
            best, least = centroids, reached
        else:
            moves -= 1
    return best
