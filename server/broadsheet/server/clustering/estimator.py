"""The ensemble as a scikit-learn estimator."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .run import cluster_readers
from .shards import Shard


class ConsensusClustering(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Consensus clustering, served by nearest centroid."""

    def __init__(self, n_clusters: int | None = None, random_state: int = 0) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "ConsensusClustering":
        X = validate_data(self, X, dtype=np.float32)
        outcome = cluster_readers(
            [lambda: Shard.of(X)], spherical=False, clusters=self.n_clusters, seed=self.random_state
        )
        self.clusters_ = outcome.clusters
        self.labels_ = self.predict(X)
        return self

    def predict(self, X: Any) -> Any:
        return self.predict_proba(X).argmax(axis=1)

    def predict_proba(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.clusters_.memberships(validate_data(self, X, dtype=np.float32, reset=False))
