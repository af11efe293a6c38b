"""The signals of some articles for one reader: the table that the finish scores and that learning fits."""

import math

import numba
import numpy as np

from broadsheet.server.ranking.arrays import NO_SLOTS, Floats, Ints
from broadsheet.server.ranking.inputs import VISIT_GAP, Shelf
from broadsheet.server.ranking.model import ARTICLE_SIGNALS, COLUMN, SECTION_SIGNALS, SIGNALS, VECTOR_SIGNALS
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.read_next import EARLIER, LATER
from broadsheet.server.ranking.trend import BLANKS

# How many of the latest articles count for their vectors, and for their pairs.
COMPARED, PAIRED = 4, 12
_NO_WEIGHTS = np.empty(0, np.float32)

_ARTICLE = len(ARTICLE_SIGNALS)
_TREND, _SLOWEST, _SECTION_SHARE = COLUMN["trend"], COLUMN["share_5"], COLUMN["section_share"]
_LIFT, _NEARNESS = COLUMN["lift"], COLUMN["nearness"]
_PAIR, _HISTORY_LIFT, _HISTORY_BACK = COLUMN["next_share"], COLUMN["history_lift"], COLUMN["history_back"]
_SECTION_LIFT, _SECTION_HABIT, _SAME_SECTION = (COLUMN[name] for name in SECTION_SIGNALS)
_TASTE, _LIKE_LAST, _LIKE_RECENT = (COLUMN[name] for name in VECTOR_SIGNALS)
_LAST_TREND, _MAINSTREAM = COLUMN["last_trend"], COLUMN["mainstream"]


def blend_of(profile: Profile, press: Press) -> tuple[Ints, Floats]:
    """The reader's editions and their shares; none if the press was printed for another run."""
    if profile.memberships is None or len(profile.memberships) != len(press.editions):
        return NO_SLOTS, _NO_WEIGHTS
    return profile.blend, profile.blend_weights


def signals(profile: Profile, shelf: Shelf, press: Press, slots: Ints, now: float) -> Floats:
    """Float32 (len(slots), SIGNALS), for int32 slots that are on the shelf."""
    out = np.zeros((len(slots), len(SIGNALS)), np.float32)
    recent, lookups, pairs = profile.recent, press.lookups, press.read_next
    rows = np.empty(len(slots), np.int32)
    editions = (lookups.by_cluster, *blend_of(profile, press))
    _from_table(slots, shelf.born, press.printed, lookups.rows, press.table, *editions, rows, out)
    if len(recent):
        out[:, COLUMN["clicks"]] = math.log1p(profile.clicks)
        if now - profile.recent_times[0] <= VISIT_GAP:
            out[:, COLUMN["visit"]] = math.log1p(profile.visit)
        places = np.full(len(press.table), -1, np.int32)
        _from_pairs(
            rows, recent, lookups.rows, press.table, pairs.starts, pairs.targets, pairs.values, places, out
        )
        _from_sections(slots, recent[0], shelf.sections, profile.sections, profile.section_clicks, out)
    if profile.vector is not None:
        queries = np.concatenate((profile.vector[None], shelf.vectors[recent[:COMPARED]]))
        _from_vectors(slots, shelf.vectors, queries, press.scale.mean, press.scale.deviation, out)
    return out


@numba.njit(cache=True, nogil=True)
def _from_table(
    slots: Ints,
    born: Floats,
    printed: float,
    row_of: Ints,
    table: Floats,
    by_cluster: Floats,
    blend: Ints,
    weights: Floats,
    rows: Ints,
    out: Floats,
) -> None:
    for i in range(len(slots)):
        slot = slots[i]
        row = row_of[slot] if slot < len(row_of) else -1
        if row < 0:
            row = len(table) - (BLANKS if born[slot] >= printed else 1)
        rows[i] = row
        for j in range(_ARTICLE):
            out[i, j] = table[row, j]
        for k in range(len(blend)):
            out[i, _LIFT] += weights[k] * by_cluster[blend[k], row, 1]
            out[i, _NEARNESS] += weights[k] * by_cluster[blend[k], row, 2]


@numba.njit(cache=True, nogil=True)
def _from_pairs(
    rows: Ints,
    recent: Ints,
    row_of: Ints,
    table: Floats,
    starts: Ints,
    targets: Ints,
    values: Floats,
    places: Ints,
    out: Floats,
) -> None:
    for i in range(len(rows)):
        places[rows[i]] = i
    last_trend = mainstream = count = 0.0
    for turn in range(len(recent)):
        source = row_of[recent[turn]] if recent[turn] < len(row_of) else -1
        if turn == 0:
            last_trend = table[source, _TREND]
        if turn >= PAIRED:
            break
        mainstream += table[source, _SLOWEST]
        count += 1
        if source < 0:
            continue
        for pair in range(starts[source], starts[source + 1]):
            i = places[targets[pair]]
            if i < 0:
                continue
            if turn == 0:
                for j in range(values.shape[1]):
                    out[i, _PAIR + j] = values[pair, j]
            else:
                out[i, _HISTORY_LIFT] += values[pair, LATER] * 3 / (turn + 2)
                out[i, _HISTORY_BACK] += values[pair, EARLIER] * 3 / (turn + 2)
    for i in range(len(rows)):
        out[i, _LAST_TREND], out[i, _MAINSTREAM] = last_trend, mainstream / count


@numba.njit(cache=True, nogil=True)
def _from_sections(
    slots: Ints, last: int, section_of: Ints, sections: Ints, section_clicks: Floats, out: Floats
) -> None:
    total = 0.0
    for k in range(len(sections)):
        total += section_clicks[k]
    for i in range(len(slots)):
        section, clicks = section_of[slots[i]], 0.0
        if section < 0:
            continue
        for k in range(len(sections)):
            if sections[k] == section:
                clicks = section_clicks[k]
        out[i, _SECTION_LIFT] = math.log((clicks + 0.5) / (total * math.exp(out[i, _SECTION_SHARE]) + 0.5))
        out[i, _SECTION_HABIT] = clicks / total
        out[i, _SAME_SECTION] = section == section_of[last]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _from_vectors(
    slots: Ints, vectors: Floats, queries: Floats, mean: float, deviation: float, out: Floats
) -> None:
    """`queries` are the reader's vector and then the latest articles. A zero vector is near nothing."""
    for i in range(len(slots)):
        slot = slots[i]
        for q in range(len(queries)):
            square = length = other = np.float32(0)
            for j in range(vectors.shape[1]):
                step = vectors[slot, j] - queries[q, j]
                square += step * step
                length += vectors[slot, j] * vectors[slot, j]
                other += queries[q, j] * queries[q, j]
            z = (mean - square) / deviation if length > 0 and other > 0 else 0.0
            if q == 0:
                out[i, _TASTE] = z
            elif q == 1:
                out[i, _LIKE_LAST] = out[i, _LIKE_RECENT] = z
            elif z > out[i, _LIKE_RECENT]:
                out[i, _LIKE_RECENT] = z
        for column in range(_TASTE, _LIKE_RECENT + 1):
            out[i, column] = math.asinh(out[i, column])
