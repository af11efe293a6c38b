"""Keeping the serving clusters unless tastes have moved.

Where readers shade into each other, many partitions are about equally good, and a fresh one would
send a tenth or more of the readers elsewhere for no gain. So the fresh consensus is used as a source
of improvements to the serving centroids, and replaces them only when they have fallen well behind it.
"""

import numpy as np

from .centroids import drop_least_useful, prune, refine
from .geometry import Cells, Floats, assign, loss, squares, unit

_ALLOWANCE = 0.03  # The share of readers whom one run may move for ordinary improvements.
_WORTHWHILE = 0.005  # The share of the loss that a change must save.
_URGENT = 0.015  # A swap that saves this share is a new taste, and is made whoever it moves.
_BEHIND = 1.1  # The most that the kept centroids' loss may be, against the fresh ones'.
_OUTGROWN = 1.5  # The most that their numbers may differ, as a ratio.


def follow(vectors: Floats, old: Floats, fresh: Floats, smallest: int, spherical: bool) -> Floats | None:
    """The `old` centroids with the improvements that are worth making, or None to start afresh.

    The result has no more centroids than the longer of the two, and each has `smallest` readers.
    """
    if not 1 / _OUTGROWN < len(fresh) / len(old) < _OUTGROWN:
        return None
    homes = assign(vectors, old)

    def moved(centroids: Floats) -> float:
        """The share of readers who leave their old centroid, or what it has become."""
        heirs = assign(old, centroids)
        heirs[assign(centroids, old)[heirs] != np.arange(len(old))] = -1
        return float(np.mean(assign(vectors, centroids) != heirs[homes]))

    kept = prune(vectors, old, smallest)
    for _ in range(len(fresh)):
        errors = Cells(kept).nearest(vectors)[1]
        gains = np.maximum(errors[:, None] - Cells(fresh).distances(vectors), 0).sum(axis=0)
        wider = np.vstack([kept, fresh[gains.argmax()]])
        room = len(kept) < len(fresh)
        changed = wider if room else drop_least_useful(vectors, wider, len(kept))
        saved = 1 - loss(vectors, changed) / max(float(errors.mean()), 1e-30) if gains.any() else 0
        if not (saved > _URGENT or (saved > _WORTHWHILE * (not room) and moved(changed) <= _ALLOWANCE)):
            break
        kept = changed

    kept = prune(vectors, kept, smallest)
    drifted = refine(vectors, kept, spherical, steps=1)
    if len(drifted) == len(kept) and loss(vectors, drifted) < (1 - _WORTHWHILE) * loss(vectors, kept):
        for stride in (1, 0.7, 0.5, 0.35, 0.2, 0.1):
            between = kept + stride * (drifted - kept)
            between = unit(between) if spherical else between
            if moved(between) <= _ALLOWANCE:
                kept = prune(vectors, between, smallest)
                break
    rounding = 1e-6 * float(squares(fresh - fresh.mean(axis=0)).mean())
    return kept if loss(vectors, kept) <= _BEHIND * loss(vectors, fresh) + rounding else None
