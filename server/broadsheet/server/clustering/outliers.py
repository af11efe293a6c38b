"""Readers who fit no cluster, found by a linear-time one-class SVM.

The SVM sees two numbers for each reader, both as the logarithm of an excess over what is usual:

- scatter, clicks × (1 − focus): many clicks with no theme. A crawler's vector alone would not give it
  away, since the mean of all articles lies among the general readers.
- remoteness, the distance to the nearest centroid against the spread of all readers. It catches a
  caller's wild vector, which would drag a Euclidean centroid any distance.

Reading little, or reading one thing that nobody else does, is no excess. That is how new tastes start.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .geometry import Floats, Mask, squares
from .shards import Shard

_HARMLESS_SCATTER = 12.0  # About fifteen clicks on unrelated articles: too few to judge anybody by.
_NARROWEST = 0.3  # The kernel's least width in log units, for sites whose readers are all alike.
_REMOTE_WIDTH = 0.5
_FENCE = 4.0  # Readers more kernel widths out than this do not teach the SVM what is usual.
_TRAINING = 4096
_SVM_STEPS = 100
_NU = 0.25
# The SVM's own boundary leaves out that share of readers, whoever they are. An outlier is one
# whose score is below this fraction of the boundary's, which on most sites is nobody.
_FAR_OUTSIDE = 0.02

_STEPS = np.arange(_FENCE + 1)
_LANDMARKS = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1).reshape(-1, 2)


@dataclass(frozen=True, eq=False)
class Detector:
    """A fitted one-class SVM, folded into one weight for each landmark of its kernel."""

    usual: Floats
    """(2,): the scatter and the squared distance up to which there is no excess."""
    widths: Floats
    """(2,): the kernel's width along each, in log units."""
    weights: Floats
    """One for each landmark, scaled so that the SVM's boundary scores 1."""

    def excess(self, distances: Floats, clicks: Floats, focus: Floats) -> Floats:
        """The SVM's input, (n, 2), in kernel widths. `distances` are squared."""
        measures = np.empty((len(distances), 2))
        measures[:, 0] = clicks * (1 - focus)
        measures[:, 1] = distances
        result: Floats = np.log(np.maximum(measures / self.usual, 1)) / self.widths
        return result

    def suspects(self, distances: Any, clicks: Any, focus: Any) -> Any:
        """Whether there is any excess, for one reader or for arrays of them."""
        scatter, reach = self.usual.tolist()
        return (clicks * (1 - focus) > scatter) | (distances > reach)

    def flags(self, distances: Floats, clicks: Floats, focus: Floats) -> Mask:
        """Which readers are outliers, (n,), given their squared distances to the nearest centroid."""
        flagged: Mask = self.suspects(distances, clicks, focus)
        excess = self.excess(distances[flagged], clicks[flagged], focus[flagged])
        flagged[flagged] = _kernel(excess) @ self.weights < _FAR_OUTSIDE
        return flagged


LENIENT = Detector(np.full(2, np.inf), np.ones(2), np.zeros(len(_LANDMARKS)))
"""Flags nobody."""


def fit_detector(readers: Shard, distances: Floats, spherical: bool) -> Detector:
    """Learn what is usual from readers in random order and their squared distances to a centroid."""
    readers, distances = readers[:_TRAINING], distances[:_TRAINING]
    scatter = np.maximum(readers.clicks * (1 - readers.focus), 0)
    middle, upper = np.quantile(scatter, [0.5, 0.75], method="lower")
    width = max(_NARROWEST, float(np.log1p(upper) - np.log1p(middle)))
    # On a sphere nobody is far enough from anybody else to drag a centroid.
    spread = squares(readers.vectors - np.median(readers.vectors, axis=0))
    reach = np.inf if spherical else float(np.quantile(spread, 0.9, method="lower")) or np.inf
    usual = np.array([max(_HARMLESS_SCATTER, upper), reach])
    widths = np.array([width, 2 * _REMOTE_WIDTH])

    excess = Detector(usual, widths, LENIENT.weights).excess(distances, readers.clicks, readers.focus)
    ordinary = np.vstack([np.zeros((1, 2)), excess[excess.max(axis=1) <= _FENCE]])
    return Detector(usual, widths, _one_class_svm(ordinary))


def _kernel(points: Floats) -> Floats:
    """The Gaussian kernel between (n, 2) points and the landmarks."""
    result: Floats = np.exp(-0.5 * ((points[:, None, :] - _LANDMARKS) ** 2).sum(axis=2))
    return result


def _one_class_svm(points: Floats) -> Floats:
    """A weight for each landmark, such that a share `_NU` of the points score 1 or less.

    The kernel is Nyström's approximation by the landmarks. The SVM's normal is the shortest weighted mean of
    the points in which no weight is over 1 / νn. Each Frank-Wolfe step goes toward the mean of the νn points
    that score least.
    """
    scales, axes = np.linalg.eigh(_kernel(_LANDMARKS))
    whitening = axes / np.sqrt(scales)
    features, outside = _kernel(points) @ whitening, math.ceil(_NU * len(points))
    normal = features.mean(axis=0)
    for _ in range(_SVM_STEPS):
        step = features[np.argpartition(features @ normal, outside - 1)[:outside]].mean(axis=0) - normal
        if (slope := float(-normal @ step)) < 1e-6:
            break
        normal += min(1.0, slope / float(step @ step)) * step
    weights: Floats = whitening @ normal / np.sort(features @ normal)[outside - 1]
    return weights
