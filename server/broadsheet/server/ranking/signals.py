"""The signals of some articles for one reader: the table that the finish scores and that learning fits."""

import math

import numba
import numpy as np

from broadsheet.server.ranking.arrays import NO_SLOTS, Floats, Ints
from broadsheet.server.ranking.inputs import VISIT_GAP, Shelf
from broadsheet.server.ranking.model import ARTICLE_SIGNALS, COLUMN, SIGNALS
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.read_next import EARLIER, LATER, NEXT, SHARE
from broadsheet.server.ranking.trend import BLANKS

# The latest articles whose vectors and whose pairs count.
COMPARED, PAIRED = 4, 12
LONG_AGO = 14 * 86400.0
_NO_WEIGHTS = np.empty(0, np.float32)

_ARTICLE = len(ARTICLE_SIGNALS)
_TREND, _SECTION_SHARE, _LIFT, _NEARNESS, _NEXT_SHARE, _NEXT_LIFT, _LATER_LIFT, _EARLIER_LIFT = (
    COLUMN[name]
    for name in "trend section_share lift nearness next_share next_lift later_lift earlier_lift".split()  # noqa: SIM905
)
_HISTORY_LIFT, _HISTORY_BACK, _PASSED_NOW, _PASSED_BEFORE, _NEW_SINCE = range(
    _EARLIER_LIFT + 1, _EARLIER_LIFT + 6
)
_SECTION_LIFT, _SECTION_HABIT, _SAME_SECTION, _TASTE, _LIKE_LAST, _LIKE_RECENT, _APPEAL = range(
    _NEW_SINCE + 1, _NEW_SINCE + 8
)
_CLICKS, _AWAY, _VISIT, _ABSENCE, _LAST_TREND, _MAINSTREAM, _STALE = range(_APPEAL + 1, _APPEAL + 8)


def blend_of(profile: Profile, press: Press) -> tuple[Ints, Floats]:
    """The reader's editions and their shares; none if the press was printed for another run."""
    if profile.memberships is None or len(profile.memberships) != len(press.editions):
        return NO_SLOTS, _NO_WEIGHTS
    return profile.blend, profile.blend_weights


def signals(profile: Profile, shelf: Shelf, press: Press, slots: Ints, now: float) -> Floats:
    """Float32 (len(slots), SIGNALS), for int32 slots that are on the shelf."""
    out = np.zeros((len(slots), len(SIGNALS)), np.float32)
    recent, times = profile.recent, profile.recent_times
    away = now - times[0] if len(times) else LONG_AGO
    visit = profile.visit if away <= VISIT_GAP else 0
    last_visit = max(times[visit] if visit < len(times) else -np.inf, now - LONG_AGO)
    out[:, _CLICKS : _ABSENCE + 1] = (
        math.log1p(profile.clicks),
        _steps(away),
        math.log1p(visit),
        _steps(now - last_visit),
    )
    out[:, _STALE] = _steps(min(now - press.printed, 3600))

    lookups, pairs = press.lookups, press.read_next
    rows = np.empty(len(slots), np.int32)
    _from_table(
        slots,
        shelf.born,
        press.printed,
        lookups.rows,
        press.table,
        lookups.by_cluster,
        *blend_of(profile, press),
        last_visit,
        rows,
        out,
    )
    if len(recent):
        places = np.full(len(press.table), -1, np.int32)
        _from_pairs(
            rows, recent, lookups.rows, press.table, pairs.starts, pairs.targets, pairs.values, places, out
        )
        _from_history(
            slots,
            rows,
            recent,
            times,
            visit,
            press.spell_starts,
            press.spell_shares,
            shelf.sections,
            profile.sections,
            profile.section_clicks,
            out,
        )
    if profile.vector is not None and len(press.appeal) == len(profile.vector):
        queries = np.concatenate((profile.vector[None], press.appeal[None], shelf.vectors[recent[:COMPARED]]))
        _from_vectors(slots, shelf.vectors, queries, press.scale.mean, press.scale.deviation, out)
    elif press.has_impressions and len(press.appeal) == shelf.vectors.shape[1]:
        out[:, _APPEAL] = shelf.vectors[slots] @ press.appeal
    return out


def _steps(seconds: float) -> float:
    """A duration on a log scale, in whole steps so that a feed does not drift from one second to the next."""
    return math.floor(math.log2(1 + min(max(seconds, 0), LONG_AGO) / 60))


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
    last_visit: float,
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
        hours = (born[slot] - last_visit) / 3600
        out[i, _NEW_SINCE] = hours / (2 + abs(hours))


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
        mainstream += table[source, _TREND + 6]
        count += 1
        if source < 0:
            continue
        for pair in range(starts[source], starts[source + 1]):
            i = places[targets[pair]]
            if i < 0:
                continue
            if turn == 0:
                out[i, _NEXT_SHARE] = math.log(1 + 200 * values[pair, SHARE])
                out[i, _NEXT_LIFT] = values[pair, NEXT]
                out[i, _LATER_LIFT] = values[pair, LATER]
                out[i, _EARLIER_LIFT] = values[pair, EARLIER]
            else:
                out[i, _HISTORY_LIFT] += values[pair, LATER] * 3 / (turn + 2)
                out[i, _HISTORY_BACK] += values[pair, EARLIER] * 3 / (turn + 2)
    for i in range(len(rows)):
        out[i, _LAST_TREND], out[i, _MAINSTREAM] = last_trend, mainstream / count


@numba.njit(cache=True, nogil=True)
def _from_history(
    slots: Ints,
    rows: Ints,
    recent: Ints,
    times: Floats,
    visit: int,
    spell_starts: Floats,
    spell_shares: Floats,
    section_of: Ints,
    sections: Ints,
    section_clicks: Floats,
    out: Floats,
) -> None:
    # An article that was popular while the reader was here was probably seen, and passed over.
    spell = len(spell_starts) - 1
    for turn in range(len(times)):
        while spell >= 0 and spell_starts[spell] > times[turn]:
            spell -= 1
        if spell < 0:
            break
        column = _PASSED_NOW if turn < visit else _PASSED_BEFORE
        for i in range(len(rows)):
            if rows[i] < len(spell_shares):
                out[i, column] += spell_shares[rows[i], spell]
    total = 0.0
    for k in range(len(sections)):
        total += section_clicks[k]
    for i in range(len(slots)):
        out[i, _PASSED_NOW] = math.sqrt(out[i, _PASSED_NOW])
        out[i, _PASSED_BEFORE] = math.sqrt(out[i, _PASSED_BEFORE])
        section, clicks = section_of[slots[i]], 0.0
        if section < 0:
            continue
        for k in range(len(sections)):
            if sections[k] == section:
                clicks = section_clicks[k]
        out[i, _SECTION_LIFT] = math.log((clicks + 0.5) / (total * math.exp(out[i, _SECTION_SHARE]) + 0.5))
        out[i, _SECTION_HABIT] = clicks / total
        out[i, _SAME_SECTION] = section == section_of[recent[0]]


@numba.njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})
def _from_vectors(
    slots: Ints, vectors: Floats, queries: Floats, mean: float, deviation: float, out: Floats
) -> None:
    """`queries` are the reader's vector, the direction of appeal, and the latest articles."""
    for i in range(len(slots)):
        slot, length, appeal = slots[i], np.float32(0), np.float32(0)
        for j in range(vectors.shape[1]):
            length += vectors[slot, j] * vectors[slot, j]
            appeal += vectors[slot, j] * queries[1, j]
        out[i, _APPEAL] = appeal
        if length == 0:
            continue
        for q in range(len(queries)):
            if q == 1:
                continue
            square = other = np.float32(0)
            for j in range(vectors.shape[1]):
                step = vectors[slot, j] - queries[q, j]
                square += step * step
                other += queries[q, j] * queries[q, j]
            z = (mean - square) / deviation if other > 0 else 0.0
            if q == 0:
                out[i, _TASTE] = z
            if q == 2:
                out[i, _LIKE_LAST] = z
            if q == 2 or (q > 2 and z > out[i, _LIKE_RECENT]):
                out[i, _LIKE_RECENT] = z
        for column in range(_TASTE, _LIKE_RECENT + 1):
            out[i, column] = math.asinh(out[i, column])
