"""A mixture of round Gaussians, fitted by a few steps of expectation maximisation."""

from dataclasses import dataclass

import numpy as np

from .geometry import Cells, Floats, loss, squares

_STEPS = 3
_FAINT = 1e-3  # A membership below this share of the row's largest is 0, which keeps the table sparse.


@dataclass(frozen=True, eq=False)
class Mixture:
    """K components: their means (K, d), their variances along each axis (K,), and their weights (K,)."""

    means: Floats
    variances: Floats
    weights: Floats

    @classmethod
    def fitted(cls, rows: Floats, means: Floats) -> "Mixture":
        """The mixture that `_STEPS` steps lead to from equal components at these means."""
        width = rows.shape[1]
        # Also a floor for every variance, or a component would collapse onto a pile of identical readers.
        floor = (loss(rows, means) + 1e-6 * float(rows.var(axis=0).sum())) / width + 1e-30
        mixture = cls(means, np.full(len(means), floor), np.ones(len(means)))
        for _ in range(_STEPS):
            distances = Cells(mixture.means).distances(rows)
            shares = mixture._posterior(distances)
            weights = shares.sum(axis=0) + 1e-12
            means = shares.T @ rows / weights[:, None]
            # The spread about a new mean is that about the old one, less the square of the move.
            spreads = np.einsum("ij,ij->j", shares, distances) / weights - squares(means - mixture.means)
            mixture = cls(means, np.maximum(spreads, 0) / width + floor, weights)
        return mixture

    def memberships(self, rows: Floats) -> Floats:
        """How likely each component is to have made each row, float32 (n, K)."""
        return self._posterior(Cells(self.means).distances(rows))

    def _posterior(self, distances: Floats) -> Floats:
        priors = np.log(self.weights) - self.means.shape[1] / 2 * np.log(self.variances)
        logs = priors.astype(np.float32) - distances * (0.5 / self.variances).astype(np.float32)
        logs -= logs.max(axis=1, keepdims=True)
        least = np.float32(np.log(_FAINT))
        shares: Floats = np.exp(np.maximum(logs, least)) * (logs > least)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares
