"""Ids that last: new clusters are matched to the old by the readers they have in common."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .geometry import Cells, Floats, Ints, Mask, spacing
from .report import Change

_AKIN = 0.7  # Of the squared distance from a centroid to its nearest neighbour in the same run.
_PART = 0.5  # A cluster comes from another, or goes into it, when over this share of its readers do.
_HEIR = 0.25  # An id passes on only if the common readers are this share of one of the two clusters.


def kinship(old: Floats, new: Floats) -> Mask:
    """Which old centroids, by row, are near enough to which new ones to stand for the same taste.

    Readers in common are not enough: the first readers of a new taste are all nearest to something.
    """
    if not len(new):
        return np.zeros((len(old), 0), bool)

    return Cells(new).distances(old) <= _AKIN * np.maximum(spacing(old)[:, None], spacing(new))


def inherit(common: Ints, akin: Mask, old_ids: Ints, next_id: int) -> tuple[Ints, list[Change]]:
    """Ids for the new clusters, (K,), and what changed.

    `common[i, j]` counts the present readers who are nearest to old cluster i and to new cluster j.
    They count only where the two are `akin`. Clusters that inherit no id are numbered from `next_id`,
    largest first.
    """
    of_old = akin * common / np.maximum(common.sum(axis=1, keepdims=True), 1)
    of_new = akin * common / np.maximum(common.sum(axis=0, keepdims=True), 1)
    ids = np.zeros(common.shape[1], np.int64)
    old, new = linear_sum_assignment(akin * common, maximize=True)
    kept = np.maximum(of_old, of_new)[old, new] >= _HEIR
    old, new = old[kept], new[kept]
    ids[new] = old_ids[old]
    born = np.setdiff1d(np.arange(len(ids)), new)
    born = born[np.argsort(-common.sum(axis=0)[born], kind="stable")]
    ids[born] = max(next_id, int(old_ids.max(initial=0)) + 1) + np.arange(len(born))

    changes = []
    splits: dict[int, list[int]] = {}
    merges: dict[int, list[int]] = {}
    for child in born:
        if of_new[:, child].max() > _PART:
            splits.setdefault(int(of_new[:, child].argmax()), []).append(int(ids[child]))
        else:
            changes.append(Change("birth", [], [int(ids[child])]))
    for gone in np.setdiff1d(np.arange(len(old_ids)), old):
        if of_old[gone].max(initial=0) > _PART:
            merges.setdefault(int(of_old[gone].argmax()), []).append(int(old_ids[gone]))
        else:
            changes.append(Change("death", [int(old_ids[gone])], []))
    for parent, children in splits.items():
        name = int(old_ids[parent])
        changes.append(Change("split", [name], sorted(children + [name] * (parent in old))))
    for heir, parents in merges.items():
        name = int(ids[heir])
        changes.append(Change("merge", sorted(parents + [name] * (heir in new)), [name]))
    return ids, changes
