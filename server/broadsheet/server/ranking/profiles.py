"""All that a feed needs to know of one reader. It holds until their next event, or the next run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import NO_SLOTS, Floats, Ints, Mask
from broadsheet.server.ranking.inputs import HIDE, IMPRESSION, VISIT_GAP, Log, Shelf
from broadsheet.server.ranking.taste import tastes

if TYPE_CHECKING:
    from broadsheet.server.clustering import Clusters

RECENT, HABIT = 24, 100
"""How many of a reader's latest clicks are remembered one by one, and how many make their section habits."""
BLENDED, SLIGHT = 3, 0.15
"""A feed blends at most this many editions, leaving out memberships that are slight beside the largest."""
_HABIT_WEIGHTS = 0.98 ** np.arange(HABIT)


@dataclass(frozen=True, eq=False, slots=True)
class Profile:
    vector: Floats | None
    memberships: Floats | None
    """(K,) by cluster position; None with no vector or no clusters."""
    outlier: bool
    given: bool
    """Whether the caller gave the vector."""
    interests: Mask | None
    clicks: int
    blend: Ints
    blend_weights: Floats
    """The editions that make the feed, largest share first, and their shares."""
    barred: Ints
    """Ascending slots that were read or hidden."""
    recent: Ints
    recent_times: Floats
    """The latest articles read, latest first; -inf where the time is unknown."""
    visit: int
    """How many of `recent` were read in the latest visit."""
    scatter: float
    """The mean squared distance between two of `recent`; inf with fewer than two vectors."""
    sections: Ints
    section_clicks: Floats
    """Section codes, most read first, and their decayed clicks. Articles with no section count under -1."""
    ignored: Ints
    ignored_counts: Ints
    """Ascending slots that were shown, and how often."""


def profile(
    log: Log,
    shelf: Shelf,
    clusters: "Clusters | None",
    *,
    vector: Floats | None = None,
    interests: Mask | None = None,
) -> Profile:
    """The profile of the reader whose events are `log`, whatever its `readers` column says.

    `vector` replaces the one that the events give. `interests` marks the slots that match declared interests.
    """
    is_read = log.read
    times = np.fmax(log.times[is_read], -np.inf)
    order = np.argsort(times, kind="stable")[::-1]
    read, times = log.articles[is_read][order], times[order]
    taste = tastes(Log(np.zeros(len(log), np.int32), log.articles, log.kinds, log.times, log.feeds), shelf, 1)
    given = vector is not None
    if vector is not None:
        vector = _checked(vector, shelf)
    elif taste.vectors.any():
        vector = taste.vectors[0]

    memberships, outlier, blend, weights = None, False, NO_SLOTS, np.empty(0, np.float32)
    if vector is not None and clusters:
        memberships = clusters.memberships(vector[None])[0]
        outlier = bool(clusters.outliers(vector[None], taste.clicks.astype(np.float32), taste.focus)[0])
        blend = np.argsort(-memberships, kind="stable")[:BLENDED].astype(np.int32)
        blend = blend[memberships[blend] >= SLIGHT * memberships[blend[0]]]
        weights = (memberships[blend] / memberships[blend].sum()).astype(np.float32)

    latest: dict[int, float] = {}
    for slot, time in zip(read[:HABIT].tolist(), times[:HABIT].tolist(), strict=True):
        latest.setdefault(slot, time)
    distinct = np.array(list(latest), np.int32)
    recent, recent_times = distinct[:RECENT], list(latest.values())[:RECENT]
    vectors = shelf.vectors[recent]
    vectors = vectors[vectors.any(axis=1)]
    if vector is None and len(vectors):
        # The clicks cancel, so they say nothing of what to show.
        recent, recent_times = NO_SLOTS, []
    visit = min(len(recent), 1)
    while visit < len(recent) and recent_times[visit - 1] - recent_times[visit] <= VISIT_GAP:
        visit += 1

    habits = np.bincount(shelf.sections[distinct] + 1, _HABIT_WEIGHTS[: len(distinct)])
    sections = np.flatnonzero(habits)
    sections = sections[np.argsort(-habits[sections], kind="stable")]
    shown = log.articles[log.kinds == IMPRESSION]
    ignored, counts = np.unique(shown, return_counts=True) if len(shown) else (NO_SLOTS, NO_SLOTS)
    return Profile(
        vector,
        memberships,
        outlier,
        given,
        interests,
        len(read),
        blend,
        weights,
        np.sort(log.articles[is_read | (log.kinds == HIDE)]),
        recent,
        np.array(recent_times, np.float64),
        visit,
        _scatter(vectors),
        (sections - 1).astype(np.int32),
        habits[sections].astype(np.float32),
        ignored,
        counts,
    )


def _checked(vector: Floats, shelf: Shelf) -> Floats | None:
    vector = np.array(vector, np.float32)
    if vector.shape != shelf.vectors.shape[1:] or not np.isfinite(vector).all():
        raise InvalidArgument(f"the reader's vector must be {shelf.vectors.shape[1]} finite numbers")
    if not vector.any():
        return None
    return (vector / np.linalg.norm(vector.astype(float))).astype(np.float32) if shelf.spherical else vector


def _scatter(vectors: Floats) -> float:
    if len(vectors) < 2:
        return np.inf
    offsets = vectors - vectors.sum(axis=0) / len(vectors)
    return 2 * float(np.vdot(offsets, offsets)) / (len(vectors) - 1)
