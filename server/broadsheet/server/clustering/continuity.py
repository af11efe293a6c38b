"""Keeping the serving clusters unless tastes have moved.

Where readers shade into each other, many partitions are about equally good, and a fresh one would
send a third of the readers elsewhere for little gain. So the serving centroids are edited instead, one
at a time. An edit moves one to its readers' mean or to a centroid of the fresh consensus, or adds one,
and has to pay in fit for the idle readers, those with no new clicks, whom it sends to another cluster.
"""

import numpy as np

from .centroids import prune
from .geometry import Cells, Floats, Mask, assign, loss, middles, totals
from .lineage import kinship

_PRICE = 0.5  # To move 1% of the idle readers, an edit must save this many per cent of the loss.
_ALLOWANCE = 0.035  # The share of idle readers whom one run may move.
_NEW_TASTE = 0.02  # A centroid that would save this share of the loss is added, if the budget has room...
_UPHEAVAL = 0.05  # ...and for this share an edit may go beyond the allowance.
_TRIFLE = 2e-4
_BEHIND = 1.3  # The most that the kept centroids' loss may be, against the fresh ones'.
_OUTGROWN = 1.5  # The most that their numbers may differ, as a ratio.


def follow(
    vectors: Floats, idle: Mask, old: Floats, fresh: Floats, most: int, smallest: int, spherical: bool
) -> Floats | None:
    """The `old` centroids after the edits that pay, or None if it is better to start afresh.

    There are no more than `most`, and each is the nearest for at least `smallest` of the rows.
    """
    if not 1 / _OUTGROWN < len(fresh) / len(old) < _OUTGROWN:
        return None
    kept, spent = prune(vectors, old, smallest), 0.0
    for _ in range(2 * len(fresh)):
        candidates = np.vstack([fresh, middles(vectors, assign(vectors, kept), spherical)])
        saved, moved = _appraise(vectors, idle, kept, candidates, smallest)
        worth = saved - _PRICE * moved
        if len(kept) < len(fresh):  # The site has grown, and a further cluster need not pay its way.
            worth[-1] = saved[-1]
        elif len(kept) >= most or saved[-1].max() < _NEW_TASTE:
            worth[-1] = 0
        # Moving a centroid is better than adding one beside it, if the two come to nearly the same.
        nudged = (saved[:-1] * kinship(kept, candidates)).max(axis=0)
        worth[-1, nudged > 0.9 * saved[-1]] *= 0.5
        worth[(spent + moved > _ALLOWANCE) & (saved < _UPHEAVAL)] = 0
        place, choice = np.unravel_index(worth.argmax(), worth.shape)
        if worth[place, choice] < _TRIFLE:
            break
        spent += float(moved[place, choice])
        kept = np.vstack([kept[:place], candidates[choice], kept[place + 1 :]])
    kept = prune(vectors, kept, smallest)
    rounding = 1e-5 * float(fresh.var(axis=0).sum())
    return kept if loss(vectors, kept) <= _BEHIND * loss(vectors, fresh) + rounding else None


def _appraise(
    vectors: Floats, idle: Mask, kept: Floats, candidates: Floats, smallest: int
) -> tuple[Floats, Floats]:
    """The share of the loss saved, and of the idle readers moved, by every edit at once.

    Both are (K + 1, C): candidate c in the place of centroid k, or in the last row beside them all.
    """
    table, offers = Cells(kept).distances(vectors), Cells(candidates).distances(vectors)
    rows, labels = np.arange(len(vectors)), table.argmin(axis=1)
    own = table[rows, labels][:, None]
    table[rows, labels] = np.inf
    second = table.min(axis=1)[:, None]
    places = len(kept) + 1

    beside = np.minimum(offers, own)
    gained = own.sum(dtype=np.float64) - beside.sum(axis=0, dtype=np.float64)
    lost = totals(np.minimum(offers, second) - beside, labels, places)
    saved = (gained - lost) / max(float(own.sum(dtype=np.float64)), 1e-30)

    drawn, staying = offers < own, offers < second
    taken = totals(drawn[idle].astype(np.float32), labels[idle], places)
    left = totals((~staying[idle]).astype(np.float32), labels[idle], places)
    saved[-1, drawn.sum(axis=0) < 2 * smallest] = 0
    return saved, (taken.sum(axis=0) - taken + left) / max(1, int(idle.sum()))
