"""Keeping yesterday's clusters unless tastes have moved."""

from .centroids import prune, refine
from .geometry import Floats, loss


def follow(vectors: Floats, old: Floats, fresh: Floats, smallest: int, spherical: bool) -> Floats:
    """Centroids to serve, given those being served and those found afresh."""
    kept = prune(vectors, refine(vectors, old, spherical, steps=1), smallest)
    return kept if len(kept) == len(fresh) and loss(vectors, kept) < 1.03 * loss(vectors, fresh) else fresh
