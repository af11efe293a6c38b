"""Reader vectors: the time-decayed, kind-weighted sum of the articles that each has read."""

from dataclasses import dataclass

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.jit import kernel_with_gil, kernel_without_gil
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.inputs import ArticleTable, Log

TASTE_HALF_LIFE = 14 * 86400.0
KIND_WEIGHTS = np.array([0.0, 1.0, 2.0, 3.0, 0.0])
# Below this length, what is left of opposite clicks is only the seconds that passed between them.
CANCELLED = 1e-3
# However old a click is, it keeps 2 ** -OLDEST of its weight.
OLDEST = 40.0
_UNKNOWN = "log: an event names a reader, an article or a kind that does not exist"


@dataclass(frozen=True, eq=False)
class Tastes:
    """One row a reader."""

    vectors: Floats
    """Float32 (R, d): unit rows in a spherical space, else weighted means. Zero for no vector."""
    clicks: Ints
    """Int32 (R,): clicks, likes and shares."""
    focus: Floats
    """Float32 (R,): the length of the weighted mean of unit vectors, from 0 (scattered) to 1 (one topic)."""


def tastes(log: Log, articles: ArticleTable, readers: int) -> Tastes:
    """The tastes of readers 0 to `readers` - 1, each given all their events.

    Decay is counted back from the reader's own latest click, so the result depends neither on the order of
    the events nor on the present time. History with no time counts as much as the earliest timed click.
    """
    dimensions = articles.vectors.shape[1]
    vectors = np.zeros((readers, dimensions), np.float32)
    clicks, focus = np.zeros(readers, np.int32), np.zeros(readers, np.float32)
    directions = vectors if articles.spherical else np.zeros_like(vectors)
    events = (log.readers, log.articles, log.kinds, log.times)
    spans = np.zeros((readers, 3))
    if not _add_up(*events, articles.vectors, articles.spherical, spans, vectors, directions, clicks, focus):
        raise InvalidArgument(_UNKNOWN)
    return Tastes(vectors, clicks, focus)


def taste(log: Log, articles: ArticleTable) -> tuple[Floats | None, int, float]:
    """The vector, clicks and focus of one reader who made all the events, whatever `log.readers` says."""
    events = log.articles, log.kinds, log.times
    known, vector, nonzero, clicks, focus = _alone(*events, articles.vectors, articles.spherical)
    if not known:
        raise InvalidArgument(_UNKNOWN)
    return vector if nonzero else None, clicks, focus


@kernel_with_gil
def _alone(
    articles: Ints, kinds: Ints, times: Floats, article_table: Floats, spherical: bool
) -> tuple[bool, Floats, bool, int, float]:
    vectors = np.zeros((1, article_table.shape[1]), np.float32)
    directions = vectors if spherical else np.zeros((1, article_table.shape[1]), np.float32)
    readers, spans = np.zeros(len(articles), np.int32), np.zeros((1, 3))
    clicks, focus = np.zeros(1, np.int32), np.zeros(1, np.float32)
    known = _add_up(
        readers, articles, kinds, times, article_table, spherical, spans, vectors, directions, clicks, focus
    )
    nonzero = False
    for value in vectors[0]:
        nonzero |= value != 0
    return known, vectors[0], nonzero, clicks[0], focus[0]


@kernel_without_gil
def _add_up(
    readers: Ints,
    articles: Ints,
    kinds: Ints,
    times: Floats,
    article_table: Floats,
    spherical: bool,
    spans: Floats,
    vectors: Floats,
    directions: Floats,
    clicks: Ints,
    focus: Floats,
) -> bool:
    first, last, mass = 0, 1, 2
    dimensions = article_table.shape[1]
    for reader in range(len(spans)):
        spans[reader, first], spans[reader, last] = np.inf, -np.inf
    for i in range(len(readers)):
        reader, time = readers[i], times[i]
        if not (0 <= reader < len(spans) and 0 <= articles[i] < len(article_table) and 0 <= kinds[i] < 5):
            return False
        if KIND_WEIGHTS[kinds[i]] > 0:
            clicks[reader] += 1
            if time < spans[reader, first]:
                spans[reader, first] = time
            if time > spans[reader, last]:
                spans[reader, last] = time

    for i in range(len(readers)):
        reader, article, weight = readers[i], articles[i], KIND_WEIGHTS[kinds[i]]
        if weight == 0:
            continue
        square = 0.0
        for j in range(dimensions):
            square += np.float64(article_table[article, j]) * article_table[article, j]
        if square == 0:
            continue
        time = times[i] if times[i] == times[i] else spans[reader, first]
        if time < spans[reader, last]:
            age = (spans[reader, last] - time) / TASTE_HALF_LIFE
            weight *= 0.5 ** (age if age < OLDEST else OLDEST)
        spans[reader, mass] += weight
        unit = weight / square**0.5
        for j in range(dimensions):
            directions[reader, j] += unit * article_table[article, j]
        if not spherical:
            for j in range(dimensions):
                vectors[reader, j] += weight * article_table[article, j]

    for reader in range(len(spans)):
        total = spans[reader, mass]
        if total == 0:
            continue
        square = 0.0
        for j in range(dimensions):
            square += np.float64(directions[reader, j]) * directions[reader, j]
        length = square**0.5
        focus[reader] = length / total if length < total else 1.0
        scale = 1 / total
        if spherical:
            scale = 1 / length if length > CANCELLED * total else 0.0
        for j in range(dimensions):
            vectors[reader, j] *= scale
    return True
