"""Distances on a scale that means the same in every space."""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.ranking.arrays import Floats


@dataclass(frozen=True)
class Scale:
    """The mean and the standard deviation of the squared distance between two of the site's articles."""

    mean: float = 2.0
    deviation: float = 0.5

    @classmethod
    def of(cls, vectors: Floats) -> "Scale":
        vectors = vectors[vectors.any(axis=1)]
        squares = squared_distances(vectors, vectors)[np.triu_indices(len(vectors), 1)]
        if not squares.any():
            return cls()
        mean = float(squares.mean(dtype=np.float64))
        return cls(mean, max(float(squares.std(dtype=np.float64)), 0.05 * mean))


def squared_distances(some: Floats, others: Floats) -> Floats:
    """(len(some), len(others)). A zero row is as far from a unit vector as an unrelated one would be."""
    blank, other_blank = ~some.any(axis=1), ~others.any(axis=1)
    if not blank.all():  # measured from among them, or float32 would lose data that lies far from zero
        origin = np.median(some[~blank], axis=0)
        some, others = some - origin, others - origin
    lengths, other_lengths = np.einsum("ij,ij->i", some, some), np.einsum("ij,ij->i", others, others)
    squares: Floats = (lengths + blank)[:, None] + (other_lengths + other_blank)
    squares -= 2 * (some @ others.T)
    return np.maximum(squares, 0, out=squares)


def standardised(squares: Floats) -> Floats:
    """Each row's distances as closeness: 0 at its mean, about 1 a deviation nearer, and slow to grow."""
    if not squares.size:
        return squares
    mean = squares.mean(axis=1, keepdims=True)
    deviation = squares.std(axis=1, keepdims=True, dtype=np.float64).astype(squares.dtype)
    return np.asarray(np.arcsinh((mean - squares) / (deviation + 1e-3 * mean + 1e-30)))
