"""All that a feed needs to know of one reader. It holds until their next event, or the next run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.jit import kernel_with_gil
from broadsheet.server.ranking.arrays import NO_FLOATS, NO_ROWS, Floats, Ints, Mask
from broadsheet.server.ranking.inputs import HIDE, IMPRESSION, VISIT_GAP, ArticleTable, Log
from broadsheet.server.ranking.readers.taste import taste

if TYPE_CHECKING:
    from broadsheet.server.clustering import Clusters

RECENT, HABIT = 24, 100
"""How many of a reader's latest clicks are remembered one by one, and how many make their section habits."""
BLENDED, SLIGHT = 3, 0.15
"""A feed blends at most this many editions, leaving out memberships that are slight beside the largest."""
_HABIT_FADE = 0.98


@dataclass(eq=False, slots=True)
class Profile:
    vector: Floats | None
    clusters: int
    """How many it was placed among; 0 with no vector."""
    outlier: bool
    given: bool
    """Whether the caller gave the vector."""
    interests: Mask | None
    clicks: int
    blend: Ints
    blend_weights: Floats
    """The editions that make the feed, largest share first, and their shares."""
    barred: Ints
    """Ascending rows that were read or hidden."""
    recent: Ints
    """The latest articles read, latest first."""
    last_read: float
    """When the first of those was read; -inf where that is unknown."""
    visit: int
    """How many of `recent` were read in the latest visit."""
    scatter: float
    """The mean squared distance between two of `recent`; inf with fewer than two vectors."""
    sections: Ints
    section_clicks: Floats
    """Section codes, most read first, and their decayed clicks. Articles with no section count under -1."""
    loyalty: float
    """The first section's share of those clicks."""
    ignored: Ints
    """Ascending rows, each as often as it was shown."""


def profile(
    log: Log,
    articles: ArticleTable,
    clusters: "Clusters | None",
    *,
    vector: Floats | None = None,
    interests: Mask | None = None,
) -> Profile:
    """The profile of the reader whose events are `log`, whatever its `readers` column says.

    `vector` replaces the one that the events give. `interests` marks the rows that match declared interests.
    """
    (own, clicks, focus), given = taste(log, articles), vector is not None
    vector = own if vector is None else _checked(vector, articles)

    among, outlier, blend, weights = 0, False, NO_ROWS, NO_FLOATS
    if vector is not None and clusters:
        memberships, outlier = clusters.standing(vector, clicks, focus)
        among, (blend, weights) = len(memberships), _blend(memberships)

    latest, last_read, visit = _latest(log.articles, log.kinds, log.times)
    recent = latest[:RECENT]
    placed, scatter = _scatter(articles.vectors, recent)
    if vector is None and placed:
        # The clicks cancel, so they say nothing of what to show.
        recent, visit = NO_ROWS, 0
    barred, ignored = _seen(log.articles, log.kinds, False), _seen(log.articles, log.kinds, True)
    return Profile(
        vector,
        among,
        outlier,
        given,
        interests,
        clicks,
        blend,
        weights,
        barred,
        recent,
        last_read,
        visit,
        scatter,
        *_habits(latest, articles.sections),
        ignored if len(ignored) else NO_ROWS,
    )


def _checked(vector: Floats, articles: ArticleTable) -> Floats | None:
    vector = np.array(vector, np.float32)
    if vector.shape != articles.vectors.shape[1:] or not np.isfinite(vector).all():
        raise InvalidArgument(f"the reader's vector must be {articles.vectors.shape[1]} finite numbers")
    if not vector.any():
        return None
    return (
        (vector / np.linalg.norm(vector.astype(float))).astype(np.float32) if articles.spherical else vector
    )


@kernel_with_gil
def _blend(memberships: Floats) -> tuple[Ints, Floats]:
    blend, weights, count = np.zeros(BLENDED + 1, np.int32), np.zeros(BLENDED, np.float32), 0
    for cluster in range(len(memberships)):
        at = count
        while at and memberships[blend[at - 1]] < memberships[cluster]:
            blend[at] = blend[at - 1]
            at -= 1
        blend[at], count = cluster, min(count + 1, BLENDED)
    while memberships[blend[count - 1]] < SLIGHT * memberships[blend[0]]:
        count -= 1
    total = 0.0
    for at in range(count):
        total += memberships[blend[at]]
    for at in range(count):
        weights[at] = memberships[blend[at]] / total
    return blend[:count], weights[:count]


@kernel_with_gil
def _latest(articles: Ints, kinds: Ints, times: Floats) -> tuple[Ints, float, int]:
    """The articles of the latest `HABIT` clicks, each once; the time of the last; and `Profile.visit`.

    Of clicks with the same time or none, the later in the log is the later.
    """
    room = min(len(articles), HABIT)
    rows, when, count = np.zeros(room + 1, np.int32), np.zeros(room + 1), 0
    for i in range(len(articles) - 1, -1, -1):
        if kinds[i] != IMPRESSION and kinds[i] != HIDE:
            time, at = times[i] if times[i] == times[i] else -np.inf, count
            while at and when[at - 1] < time:
                rows[at], when[at] = rows[at - 1], when[at - 1]
                at -= 1
            rows[at], when[at], count = articles[i], time, min(count + 1, room)
    distinct = 0
    for i in range(count):
        again = False
        for j in range(distinct):
            again |= rows[j] == rows[i]
        if not again:
            rows[distinct], when[distinct] = rows[i], when[i]
            distinct += 1
    visit = min(distinct, 1)
    while visit < min(distinct, RECENT) and when[visit - 1] - when[visit] <= VISIT_GAP:
        visit += 1
    return rows[:distinct], when[0] if distinct else -np.inf, visit


@kernel_with_gil
def _seen(articles: Ints, kinds: Ints, shown: bool) -> Ints:
    """The articles of the impressions, or else of all the other events, ascending by Shell's sort."""
    count, gap = 0, 1
    for kind in kinds:
        count += (kind == IMPRESSION) == shown
    rows, count = np.zeros(count, np.int32), 0
    for i in range(len(kinds)):
        if (kinds[i] == IMPRESSION) == shown:
            rows[count], count = articles[i], count + 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            row, at = rows[i], i
            while at >= gap and rows[at - gap] > row:
                rows[at] = rows[at - gap]
                at -= gap
            rows[at] = row
        gap //= 3
    return rows


@kernel_with_gil
def _habits(latest: Ints, section_of: Ints) -> tuple[Ints, Floats, float]:
    """A profile's `sections`, `section_clicks` and `loyalty`."""
    sections, clicks = np.zeros(len(latest), np.int32), np.zeros(len(latest), np.float32)
    count, weight, total = 0, 1.0, 0.0
    for row in latest:
        at = 0
        while at < count and sections[at] != section_of[row]:
            at += 1
        count, value = max(count, at + 1), clicks[at] + weight
        while at and clicks[at - 1] < value:
            sections[at], clicks[at] = sections[at - 1], clicks[at - 1]
            at -= 1
        sections[at], clicks[at] = section_of[row], value
        total, weight = total + weight, weight * _HABIT_FADE
    return sections[:count], clicks[:count], clicks[0] / total if count else 0.0


@kernel_with_gil
def _scatter(vectors: Floats, rows: Ints) -> tuple[int, float]:
    """How many of these articles have a vector, and the mean squared distance between two of those."""
    sums, squares, count = np.zeros(vectors.shape[1]), 0.0, 0
    for row in rows:
        square = 0.0
        for j in range(len(sums)):
            value = np.float64(vectors[row, j])
            sums[j] += value
            square += value * value
        squares += square
        count += square > 0
    if count < 2:
        return count, np.inf
    for j in range(len(sums)):
        squares -= sums[j] * sums[j] / count
    return count, 2 * max(squares, 0.0) / (count - 1)
