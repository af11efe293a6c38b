"""The ensemble and its consensus as a scikit-learn estimator."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from broadsheet.model.errors import InvalidArgument

from .ensemble import merge, vote
from .geometry import Floats, Ints
from .run import cluster_readers
from .shapes import count_shapes, neighbour_graph, plan_shapes, trust
from .shards import Shard

_SAMPLE = 8192
_INCOMPARABLE = 4.0  # A feature this many times as spread out as the median one is in other units.


class ConsensusClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """The Hellinger consensus of several different clusterings.

    Args:
        n_clusters: how many clusters to make. None chooses, up to `max_clusters`.
        max_clusters: the most to choose.
        convex: True makes the worker's run, and predicts by the nearest centroid. False adds spectral,
            linkage and stretched Gaussian members, which follow any shape, and predicts by the nearest
            of up to 8,192 rows. It standardises the features if their scales differ widely.
        random_state: None, an integer or a RandomState.

    Attributes:
        labels_: the cluster of each row that was fitted, from 0.
        n_clusters_: how many there are.
        members_: a `MemberReport` for each member.
        objective_: the consensus's objective after each step.
        sample_indices_, member_labels_: unless `convex`, the rows that the members saw, (s,), and
            what those that worked made of them, (members, s).
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_clusters: int = 64,
        convex: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.convex = convex
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "ConsensusClustering":
        """Cluster the rows of `X`, (n, d). `y` is ignored."""
        for name in ("max_clusters", "n_clusters"):
            value = getattr(self, name)
            if (name, value) != ("n_clusters", None) and not (
                isinstance(value, int | np.integer) and value >= 1
            ):
                raise InvalidArgument(f"{name} must be a whole number of at least 1, not {value!r}")
        vectors = validate_data(self, X, dtype=np.float64)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        if self.convex:
            self._fit_centroids(vectors, seed)
        else:
            self._fit_shapes(vectors, seed)
        self.labels_ = self._labels(vectors)
        return self

    def predict(self, X: Any) -> Ints:
        """Each row's cluster, (n,)."""
        return self._labels(self._checked(X))

    def predict_proba(self, X: Any) -> Floats:
        """Each row's memberships, (n, n_clusters_). They sum to 1 and peak at `predict`."""
        vectors = self._checked(X)
        if self.convex:
            return self._clusters.memberships(vectors)
        return self._memberships[self._nearest_rows(vectors)]

    def _fit_centroids(self, vectors: Floats, seed: int) -> None:
        shards = [lambda: Shard.of(vectors)]
        outcome = cluster_readers(
            shards, spherical=False, budget=self.max_clusters, clusters=self.n_clusters, seed=seed
        )
        self._clusters, self.n_clusters_ = outcome.clusters, len(outcome.clusters)
        self.members_, self.objective_ = outcome.report.members, outcome.report.objective

    def _fit_shapes(self, vectors: Floats, seed: int) -> None:
        spreads = vectors.std(axis=0)
        varying = spreads[spreads > 0]
        mixed = len(varying) and varying.max() > _INCOMPARABLE * np.median(varying)
        self._origin = vectors.mean(axis=0)
        self._scale = np.where(spreads > 0, spreads if mixed else spreads.max(), 1)
        self.sample_indices_ = np.random.default_rng(seed).permutation(len(vectors))[:_SAMPLE]
        rows = (vectors[self.sample_indices_] - self._origin) / self._scale
        self._index = NearestNeighbors(n_neighbors=1).fit(rows)
        self._memberships: Floats = np.ones((len(rows), 1))
        self.n_clusters_, self.members_, self.objective_ = 1, [], []
        self.member_labels_ = np.empty((0, len(rows)), np.int64)
        distinct = len(np.unique(rows, axis=0))
        if distinct == 1 or self.n_clusters == 1:
            return
        # The warnings are of fits that are cut short on purpose, and of repeated rows.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            graph = neighbour_graph(rows)
            count = min(distinct, self.n_clusters or count_shapes(rows, graph, self.max_clusters, seed))
            if count == 1:
                return
            votes = [vote(member, rows, len(rows)) for member in plan_shapes(count, len(rows), seed)]
            labellings = [each.labels for each in votes if not each.error]
            merged, self.members_ = merge(votes, count, seed, trust(graph, labellings, count))
        # Identical rows are answered by one of their number, so a cluster may be nobody's answer.
        answers = np.unique(merged.labels[self._nearest_rows(vectors[self.sample_indices_])])
        used = np.maximum(merged.memberships[:, answers], np.finfo(float).tiny)
        self._memberships = used / used.sum(axis=1, keepdims=True)
        self.n_clusters_, self.objective_ = used.shape[1], merged.objective
        self.member_labels_ = np.array(labellings)

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        vectors: Floats = validate_data(self, X, dtype=np.float64, reset=False)
        return vectors

    def _labels(self, vectors: Floats) -> Ints:
        if self.convex:
            return self._clusters.nearest(vectors)
        labels: Ints = self._memberships.argmax(axis=1)[self._nearest_rows(vectors)]
        return labels

    def _nearest_rows(self, vectors: Floats) -> Ints:
        rows: Ints = self._index.kneighbors((vectors - self._origin) / self._scale, return_distance=False)
        return rows[:, 0]
