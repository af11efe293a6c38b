"""The clusterings that make up the ensemble. Each fits on a resample and then labels every row."""

from collections.abc import Callable
from dataclasses import dataclass

import faiss
import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from .geometry import Floats, Ints, assign, middles, unit
from .hierarchy import fragments, ward

Method = Callable[[Floats, int, np.random.Generator], Ints | Floats]
"""Rows (n, d) and a number of clusters, to labels (n,) or memberships (n, K)."""


@dataclass(frozen=True)
class Member:
    """One clustering to be made."""

    name: str
    method: Method
    clusters: int
    seed: int


def state(random: np.random.Generator) -> int:
    """A seed for a library that takes no Generator."""
    return int(random.integers(2**31))


def resample(vectors: Floats, count: int, random: np.random.Generator) -> Floats:
    """Four fifths of the rows, or all if that would leave under ten a cluster."""
    return vectors[random.permutation(len(vectors))[: max(len(vectors) * 4 // 5, 10 * count)]]


def k_means(vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means on a resample of the readers and of the features."""
    width = vectors.shape[1]
    # Features are drawn after a random rotation, or a taste that lives in one of them would vanish.
    rotation = np.linalg.qr(random.normal(size=(width, width)))[0][:, : max(min(width, 8), width * 4 // 5)]
    seen = vectors @ rotation.astype(vectors.dtype)
    model = KMeans(count, n_init=1, max_iter=30, random_state=state(random))
    return assign(seen, model.fit(resample(seen, count, random)).cluster_centers_)


def spherical_k_means(vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means by angle."""
    directions = np.ascontiguousarray(unit(vectors), np.float32)
    rows = resample(directions, count, random)
    start = KMeans(count, n_init=1, max_iter=1, random_state=state(random)).fit(rows).cluster_centers_
    model = faiss.Kmeans(rows.shape[1], count, niter=15, spherical=True, min_points_per_centroid=1)
    model.train(rows, init_centroids=unit(start))
    return assign(directions, model.centroids)


def hierarchical(vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """Ward's method over small k-means clusters."""
    rows = resample(vectors, count, random)
    return assign(vectors, middles(rows, ward(rows, fragments(rows, 3 * count + 8, state(random)), count)))


def gaussian_mixture(vectors: Floats, count: int, random: np.random.Generator) -> Floats:
    """Soft memberships of round Gaussians, each with a spread of its own."""
    rows = resample(vectors, count, random).astype(np.float64)
    floor = 0.05 * float(rows.var(axis=0).mean()) + 1e-12
    model = GaussianMixture(
        count, covariance_type="spherical", reg_covar=floor, max_iter=10, random_state=state(random)
    )
    memberships: Floats = model.fit(rows).predict_proba(vectors.astype(np.float64))
    return memberships


def plan(count: int, spherical: bool, seed: int) -> list[Member]:
    """The worker's ensemble for `count` clusters."""
    methods: list[tuple[str, Method]] = [
        ("ward", hierarchical),
        ("k-means", k_means),
        ("spherical k-means", spherical_k_means) if spherical else ("ward", hierarchical),
        ("gaussian mixture", gaussian_mixture),
    ]
    random = np.random.default_rng(seed)
    return [
        Member(name, method, max(2, round(count * scale)), state(random))
        for scale in (1.0, 0.9, 1.15)
        for name, method in methods
    ]
