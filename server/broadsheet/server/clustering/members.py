"""The clusterings that make up the worker's ensemble.

A consensus is only as steady as its members are near the same good answer, so none of them stops at
the first local optimum: each goes on moving its least useful centroids to where they are most needed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from .geometry import Floats, Ints, assign, middles
from .hierarchy import fragments, ward
from .kmeans import KMeans, spread_rows
from .mixture import Mixture

Method = Callable[[Floats, Floats, int, np.random.Generator], Ints | Floats]
"""Rows to fit on, n rows to label and a number of clusters, to labels (n,) or memberships (n, K)."""

_ROUNDS = 16
_MOST_MOVES = 8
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
    return assign(
        vectors @ axes, _relocate(rows, spread_rows(rows, count, 2 + int(np.log(count)), random), random)
    )


def spherical_k_means(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """k-means by angle."""
    return assign(
        vectors, _relocate(fitting, _ward_centroids(fitting, count, random), random, spherical=True)
    )


def hierarchical(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Ints:
    """Ward's method over small k-means clusters, with its borders then straightened."""
    return assign(vectors, _relocate(fitting, _ward_centroids(fitting, count, random), random))


def gaussian_mixture(fitting: Floats, vectors: Floats, count: int, random: np.random.Generator) -> Floats:
    """Soft memberships of round Gaussians, each with its own weight and spread."""
    return Mixture.fitted(
        fitting, _relocate(fitting, _ward_centroids(fitting, count, random), random)
    ).memberships(vectors)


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
    return middles(rows, ward(rows, fragments(rows, 3 * count, state(random), rough=True), count))


def _relocate(rows: Floats, start: Floats, random: np.random.Generator, spherical: bool = False) -> Floats:
    """The best centroids met while escaping local optima, after Fritzke's breathing k-means.

    A round adds centroids to the worst-fitted clusters and then drops as many of the least useful.
    Each round that gains nothing moves one fewer, down to none.
    """
    model = KMeans.around(rows, start, len(start) + _MOST_MOVES, spherical)
    model.improve(8)
    best, least = model.centroids, model.loss
    moves = min(max(2, len(best) // 12), _MOST_MOVES, len(best), len(rows) - len(best))
    for _ in range(_ROUNDS):
        if moves <= 0 or not least:
            break
        model.split(moves, random)
        model.improve(5)
        model.drop(moves)
        model.improve(6)
        if model.loss < least * (1 - _WORTHWHILE):
            best, least = model.centroids, model.loss
        else:
            moves -= 1
    return best
