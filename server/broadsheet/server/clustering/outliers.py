"""Readers who fit no cluster, found by a linear-time one-class SVM.

The SVM sees two numbers for each reader, both as the logarithm of an excess over what is usual:

- scatter, clicks × (1 − focus): many clicks with no theme. A crawler's vector alone would not give it
  away, since the mean of all articles lies among the general readers.
- remoteness, the distance to the nearest centroid against the spread of all readers. It catches a
  caller's wild vector, which would drag a Euclidean centroid any distance.

Reading little, or reading one thing that nobody else does, is no excess. That is how new tastes start.
"""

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
# The SVM's own boundary leaves out a fixed share of readers, whoever they are. An outlier is one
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
        kernel = np.exp(-0.5 * ((excess[:, None, :] - _LANDMARKS) ** 2).sum(axis=2))
        flagged[flagged] = kernel @ self.weights < _FAR_OUTSIDE
        return flagged


LENIENT = Detector(np.full(2, np.inf), np.ones(2), np.zeros(len(_LANDMARKS)))
"""Flags nobody."""


def fit_detector(readers: Shard, distances: Floats, spherical: bool) -> Detector:
    """Learn what is usual from readers in random order and their squared distances to a centroid."""
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import SGDOneClassSVM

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
    kernel = Nystroem(gamma=0.5, n_components=len(_LANDMARKS), random_state=0).fit(_LANDMARKS)
    # Repeated up to a fixed length, so that the descent takes as many steps on a small site.
    mapped = kernel.transform(np.resize(ordinary, (_TRAINING, 2)))
    svm = SGDOneClassSVM(nu=0.25, max_iter=10, tol=None, random_state=0).fit(mapped)
    weights = np.empty(len(_LANDMARKS))
    weights[kernel.component_indices_] = kernel.normalization_.T @ svm.coef_ / svm.offset_[0]
    return Detector(usual, widths, weights)
