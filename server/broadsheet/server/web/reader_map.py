"""Where the map of the readers puts things. Coordinates are SVG's, with y downwards."""

import numpy as np
from scipy.spatial.distance import cdist

from broadsheet.server.clustering import Clusters
from broadsheet.server.ranking.arrays import Floats

WIDTH, HEIGHT = 900, 600
_FILLED, _STEPS = 0.36, 200


class ReaderMap:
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
