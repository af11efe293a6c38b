"""The signals of some articles for one reader: the table that the reranker scores and that learning fits."""

import math

import numpy as np

from broadsheet.server.index.simd import prefetch
from broadsheet.server.jit import kernel_with_gil
from broadsheet.server.ranking.arrays import NO_FLOATS, NO_ROWS, Floats, Ints
from broadsheet.server.ranking.counts.read_next import EARLIER, LATER
from broadsheet.server.ranking.counts.trend import BLANKS
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.inputs import VISIT_GAP, ArticleTable
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import (
    ARTICLE_SIGNALS,
    COLUMN,
    READER_SIGNALS,
    SECTION_SIGNALS,
    SIGNALS,
    VECTOR_SIGNALS,
)

# How many of the latest articles count for their vectors, and for their pairs.
COMPARED, PAIRED = 4, 12
# In deviations. Its square must fit float32.
_FARTHEST = 1e15

_ARTICLE, _WIDTH = len(ARTICLE_SIGNALS), len(SIGNALS)
_TREND, _SLOWEST, _SECTION_SHARE = COLUMN["trend"], COLUMN["share_5"], COLUMN["section_share"]
_LIFT, _NEARNESS = COLUMN["lift"], COLUMN["nearness"]
_PAIR, _HISTORY_LIFT, _HISTORY_BACK = COLUMN["next_share"], COLUMN["history_lift"], COLUMN["history_back"]
_SECTION_LIFT, _SECTION_HABIT, _SAME_SECTION = (COLUMN[name] for name in SECTION_SIGNALS)
_TASTE, _LIKE_LAST, _LIKE_RECENT = (COLUMN[name] for name in VECTOR_SIGNALS)
_CLICKS, _VISIT, _LAST_TREND, _MAINSTREAM = (COLUMN[name] for name in READER_SIGNALS)


def blend_of(profile: Profile, editions: EditionSet) -> tuple[Ints, Floats]:
    """The reader's editions and their shares; none if the edition set was printed for another run."""
    if profile.clusters != len(editions.by_cluster):
        return NO_ROWS, NO_FLOATS
    return profile.blend, profile.blend_weights


def signals(profile: Profile, articles: ArticleTable, editions: EditionSet, rows: Ints, now: float) -> Floats:
    """Float32 (len(rows), SIGNALS), for int32 rows that are in the article table."""
    recent, lookups, pairs, scale = profile.recent, editions.lookups, editions.read_next, editions.scale
    clicks = visit = 0.0
    if len(recent):
        clicks = math.log1p(profile.clicks)
        visit = math.log1p(profile.visit) if now - profile.last_read <= VISIT_GAP else 0.0
    blend, weights = blend_of(profile, editions)
    entry_of, table = lookups.entries, editions.table
    entries, out = _from_table(
        rows, articles.born, editions.built, entry_of, table, lookups.cells, blend, weights, clicks, visit
    )
    if len(recent):
        _from_pairs(entries, recent, entry_of, table, pairs.starts, pairs.targets, pairs.values, out)
        _from_sections(rows, recent, articles.sections, profile.sections, profile.section_clicks, out)
    if profile.vector is not None:
        _from_vectors(rows, articles.vectors, profile.vector, recent, scale.mean, scale.deviation, out)
    return out


@kernel_with_gil
def _from_table(
    rows: Ints,
    born: Floats,
    built: float,
    entry_of: Ints,
    table: Floats,
    by_cluster: Floats,
    blend: Ints,
    weights: Floats,
    clicks: float,
    visit: float,
) -> tuple[Ints, Floats]:
    """Each row's entry in the edition set's table, and the signals that can be looked up."""
    entries, out = np.zeros(len(rows), np.int32), np.zeros((len(rows), _WIDTH), np.float32)
    for i in range(len(rows)):
        row = rows[i]
        entry = entry_of[row] if row < len(entry_of) else -1
        if entry < 0:
            entry = len(table) - (BLANKS if born[row] >= built else 1)
        entries[i] = entry
        prefetch(table, entry * _ARTICLE)
        for k in range(len(blend)):
            prefetch(by_cluster, (blend[k] * by_cluster.shape[1] + entry) * by_cluster.shape[2])
    for i in range(len(rows)):
        entry = entries[i]
        for j in range(_ARTICLE):
            out[i, j] = table[entry, j]
        for k in range(len(blend)):
            out[i, _LIFT] += weights[k] * by_cluster[blend[k], entry, 1]
            out[i, _NEARNESS] += weights[k] * by_cluster[blend[k], entry, 2]
        out[i, _CLICKS], out[i, _VISIT] = clicks, visit
    return entries, out


@kernel_with_gil
def _from_pairs(
    entries: Ints,
    recent: Ints,
    entry_of: Ints,
    table: Floats,
    starts: Ints,
    targets: Ints,
    values: Floats,
    out: Floats,
) -> None:
    places = np.zeros(len(table), np.int32)
    for i in range(len(entries)):
        places[entries[i]] = i + 1
    last_trend = mainstream = count = 0.0
    for turn in range(len(recent)):
        source = entry_of[recent[turn]] if recent[turn] < len(entry_of) else -1
        if turn == 0:
            last_trend = table[source, _TREND]
        if turn >= PAIRED:
            break
        mainstream += table[source, _SLOWEST]
        count += 1
        if source < 0:
            continue
        for pair in range(starts[source], starts[source + 1]):
            i = places[targets[pair]] - 1
            if i < 0:
                continue
            if turn == 0:
                for j in range(values.shape[1]):
                    out[i, _PAIR + j] = values[pair, j]
            else:
                out[i, _HISTORY_LIFT] += values[pair, LATER] * 3 / (turn + 2)
                out[i, _HISTORY_BACK] += values[pair, EARLIER] * 3 / (turn + 2)
    for i in range(len(entries)):
        out[i, _LAST_TREND], out[i, _MAINSTREAM] = last_trend, mainstream / count


@kernel_with_gil
def _from_sections(
    rows: Ints, recent: Ints, section_of: Ints, sections: Ints, section_clicks: Floats, out: Floats
) -> None:
    total = 0.0
    for k in range(len(sections)):
        total += section_clicks[k]
    for i in range(len(rows)):
        section, clicks = section_of[rows[i]], 0.0
        if section < 0:
            continue
        for k in range(len(sections)):
            if sections[k] == section:
                clicks = section_clicks[k]
        out[i, _SECTION_LIFT] = math.log((clicks + 0.5) / (total * math.exp(out[i, _SECTION_SHARE]) + 0.5))
        out[i, _SECTION_HABIT] = clicks / total
        out[i, _SAME_SECTION] = section == section_of[recent[0]]


@kernel_with_gil
def _from_vectors(
    rows: Ints, vectors: Floats, own: Floats, recent: Ints, mean: float, deviation: float, out: Floats
) -> None:
    """Nearness to the reader's `own` vector and to their latest articles. A zero vector is near nothing."""
    count = 1 + min(len(recent), COMPARED)
    queries, lengths = np.zeros((1 + COMPARED, len(own)), np.float32), np.zeros(count, np.float32)
    for q in range(count):
        query, length = own if q == 0 else vectors[recent[q - 1]], np.float32(0)
        for j in range(len(own)):
            queries[q, j] = query[j]
            length += query[j] * query[j]
        lengths[q] = length
    for i in range(len(rows)):
        for j in range(0, len(own) if i + 2 < len(rows) else 0, 16):
            prefetch(vectors, rows[i + 2] * len(own) + j)
        # One pass over the article serves all 1 + COMPARED queries.
        length = a = b = c = d = e = np.float32(0)
        for j in range(len(own)):
            value = vectors[rows[i], j]
            length += value * value
            a += (value - queries[0, j]) * (value - queries[0, j])
            b += (value - queries[1, j]) * (value - queries[1, j])
            c += (value - queries[2, j]) * (value - queries[2, j])
            d += (value - queries[3, j]) * (value - queries[3, j])
            e += (value - queries[4, j]) * (value - queries[4, j])
        squares = a, b, c, d, e
        for q in range(count):
            z = (mean - squares[q]) / deviation if length > 0 and lengths[q] > 0 else 0.0
            z = -_FARTHEST if z < -_FARTHEST else z
            if q == 0:
                out[i, _TASTE] = z
            elif q == 1:
                out[i, _LIKE_LAST] = out[i, _LIKE_RECENT] = z
            elif z > out[i, _LIKE_RECENT]:
                out[i, _LIKE_RECENT] = z
        for column in range(_TASTE, _LIKE_RECENT + 1):
            z = out[i, column]
            out[i, column] = math.copysign(math.log(abs(z) + math.sqrt(z * z + 1)), z)  # a quicker asinh
