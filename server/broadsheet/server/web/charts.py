"""Where the dashboard's drawings put things. Coordinates are SVG's, with y downwards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from broadsheet.model import Audit
from broadsheet.server.clustering import Clusters
from broadsheet.server.ranking.arrays import Floats, Ints

WIDTH, HEIGHT = 900, 600
_FILLED, _STEPS = 0.36, 200


class Atlas:
    """A map on which each cluster is a disc, with area by its size, and like clusters lie close.

    A plain projection would pile them up, since centroids differ in far more than two directions.
    """

    def __init__(self, clusters: Clusters, sample: Floats) -> None:
        self._clusters = clusters
        shares = clusters.sizes / max(clusters.sizes.sum(), 1) + 0.1 / len(clusters)
        self.radii = np.minimum(np.sqrt(shares * _FILLED * WIDTH * HEIGHT / np.pi), HEIGHT / 2.6)
        self.centres = self._spread(cdist(clusters.centroids, clusters.centroids))
        # Within a disc, readers lie along the two directions in which that cluster's readers differ most.
        homes, self._axes = clusters.nearest(sample), []
        for position, centroid in enumerate(clusters.centroids):
            offsets = sample[homes == position][:100] - centroid
            axes = np.zeros((len(centroid), 2))
            if len(offsets) > 1 and (inward := offsets.mean(axis=0)).any():
                # Readers on a sphere all lie to one side of their centroid, which tells none of them apart.
                offsets = offsets - np.outer(offsets @ inward, inward) / max(inward @ inward, 1e-12)
            if offsets.any():
                directions = np.linalg.svd(offsets, full_matrices=False)[2][:2].T
                spread = np.sqrt(np.square(offsets @ directions).mean(axis=0))
                axes[:, : len(spread)] = directions / np.maximum(spread, 0.1 * spread[0] + 1e-9)
            self._axes.append(axes)

    def place(self, vectors: Floats) -> Floats:
        """(n, 2). A reader who is partly of other clusters is drawn part of the way to them."""
        homes, offsets = self._clusters.nearest(vectors), np.zeros((len(vectors), 2))
        for position, axes in enumerate(self._axes):
            offsets[homes == position] = (
                vectors[homes == position] - self._clusters.centroids[position]
            ) @ axes
        lengths = np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
        offsets *= np.tanh(lengths / 1.8) / lengths * self.radii[homes, None] * 0.95
        weights = self._clusters.memberships(vectors) ** 4
        points: Floats = weights / weights.sum(axis=1, keepdims=True) @ self.centres + offsets
        return np.clip(points, 4, (WIDTH - 4, HEIGHT - 4))

    def _spread(self, distances: Floats) -> Floats:
        """Classical scaling, then steps that part the discs and keep them on the page."""
        count, size = len(distances), np.array([WIDTH, HEIGHT])
        centring = np.eye(count) - 1 / count
        values, vectors = np.linalg.eigh(-centring @ np.square(distances) @ centring / 2)
        points: Floats = np.random.default_rng(0).normal(0, 1e-3, (count, 2))
        if count > 1 and values[-1] > 0:
            leading = vectors[:, :-3:-1] * (values[:-3:-1] > 1e-6 * values[-1])
            points += leading * np.where(leading[0] < 0, -1, 1)  # so that it does not flip between runs
        margins = self.radii[:, None] + 16
        points = size / 2 + (points - points.mean(axis=0)) / max(np.abs(points).max(), 0.1) * size * 0.36
        wanted = self.radii[:, None] + self.radii + 130 / np.sqrt(count)
        for _ in range(min(_STEPS, 2_000_000 // count**2 + 10)):
            gaps = points[:, None] - points
            apart = np.maximum(np.hypot(gaps[..., 0], gaps[..., 1]), 1e-6)
            points += (gaps * (np.maximum(wanted - apart, 0) / apart)[..., None]).sum(axis=1) / 3
            points = np.clip(points, margins, size - margins)
        return np.asarray(points)


class Band(NamedTuple):
    """One cluster's share of the readers from run to run, as an SVG polygon's points."""

    cluster: int
    points: str


def bands(runs: Sequence[Clusters], height: float) -> list[Band]:
    """Run i stands in the middle of the i-th of equal columns. An absent cluster's band has no width."""
    ids: Ints = np.unique(np.concatenate([run.ids for run in runs]))
    shares = np.zeros((len(ids) + 1, len(runs)))
    for column, run in enumerate(runs):
        shares[1 + np.searchsorted(ids, run.ids), column] = run.sizes / max(run.sizes.sum(), 1)
    edges = np.repeat(shares.cumsum(axis=0) * height, 2, axis=1)
    xs = (np.arange(len(runs))[:, None] + [0.25, 0.75]).ravel() * WIDTH / len(runs)
    xs[[0, -1]] = 0, WIDTH
    return [
        Band(id, points([*zip(xs, top, strict=True), *zip(xs[::-1], bottom[::-1], strict=True)]))
        for id, top, bottom in zip(ids.tolist(), edges, edges[1:], strict=False)
    ]


def recall(audits: Sequence[Audit], height: float) -> dict[str, Any]:
    """Marks for audits by time, from a floor below the worst of them up to 1."""
    floor = max(np.floor(min(min(each.recall_low, each.target) for each in audits) * 20 - 0.2) / 20, 0)
    times = np.array([each.time.timestamp() for each in audits])
    xs = (times - times.min()) / np.ptp(times) * WIDTH if np.ptp(times) else np.full(len(times), WIDTH / 2)

    def y(value: float) -> float:
        return round(float((1 - value) / (1 - floor) * height), 1)

    return {
        "marks": [
            (round(x, 1), y(each.recall), y(each.recall_low), y(each.recall_high), each)
            for x, each in zip(xs.tolist(), audits, strict=True)
        ],
        "line": points([(x, y(each.recall)) for x, each in zip(xs, audits, strict=True)]),
        "ticks": [(value, y(value)) for value in (1, floor)],
        "target": y(audits[-1].target),
    }


def points(pairs: Sequence[Sequence[float]] | Floats) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)
