"""The bounded set of articles that are scored for one reader."""

from collections.abc import Callable

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.finish import convictions, matching, pull
from broadsheet.server.ranking.inputs import Shelf
from broadsheet.server.ranking.jit import brief
from broadsheet.server.ranking.model import COLUMN
from broadsheet.server.ranking.picks import Picks
from broadsheet.server.ranking.press import Press, Reason
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.signals import blend_of

Nearest = Callable[[Floats, int], Ints]
"""The slots of the k allowed articles nearest a vector, nearest first."""

# How many candidates each source may give.
FROM_EDITION, FROM_NEIGHBOURS, FROM_INTERESTS, FROM_INDEX = 60, 8, 16, 30
FROM_NEXT, FROM_SECTIONS = np.array([24, 8, 4]), np.array([8, 4, 4])
CANDIDATES = 256
# With fewer clicks than this and no clusters to speak of, a site is small enough to search for each reader.
YOUNG = 3000

_NEXT_LIFT, _TASTE = COLUMN["next_lift"], COLUMN["taste"]
_NEWEST, _EXPLORE, _READ_NEXT, _SIMILAR = map(
    int, (Reason.NEWEST, Reason.EXPLORE, Reason.READ_NEXT, Reason.SIMILAR)
)


def take_editions(picks: Picks, profile: Profile, press: Press, quota: int) -> None:
    """The head of each of the reader's editions, or else of the front page."""
    blend, _ = blend_of(profile, press)
    for turn, edition in enumerate([press.editions[k] for k in blend.tolist()] or [press.front]):
        picks.take(edition.slots, edition.codes, quota // 2 if turn else quota)


def take_candidates(picks: Picks, profile: Profile, shelf: Shelf, press: Press, nearest: Nearest) -> None:
    """The edition, what others read next, the best of the reader's sections, and neighbours."""
    lookups, vector, recent = press.lookups, profile.vector, profile.recent
    take_editions(picks, profile, press, FROM_EDITION)
    latest = _rows(recent, lookups.rows)
    picks.take_runs(lookups.next_slots, press.read_next.starts, latest, Reason.READ_NEXT, FROM_NEXT)
    picks.take_runs(
        lookups.by_section, lookups.section_starts, profile.sections, Reason.SIMILAR, FROM_SECTIONS
    )
    if profile.interests is not None:
        picks.take(matching(lookups.by_trend, profile), Reason.INTERESTS, FROM_INTERESTS)
    if vector is None:
        return
    if len(lookups.pool.middle) == len(vector):
        closeness = lookups.pool.closeness(vector, shelf.vectors, recent)
        picks.take_best(lookups.pool.slots, closeness, Reason.SIMILAR, FROM_NEIGHBOURS)
    if _needs_index(picks, profile, shelf, press):
        found = nearest(vector, FROM_INDEX + min(len(profile.barred), 200))
        picks.take(np.array(found, np.int32), Reason.SIMILAR, FROM_INDEX)


def _needs_index(picks: Picks, profile: Profile, shelf: Shelf, press: Press) -> bool:
    """Whether editions fail this reader, so that a search from their own vector is worth its cost."""
    young = len(press.editions) < 2 and press.clicks < YOUNG
    if profile.outlier or young:
        return True
    conviction = max(convictions(profile, press))
    if conviction < 0.3 or (pulls := pull(picks.slots, profile, shelf, press)) is None:
        return False
    return bool(np.count_nonzero(pulls > 0.7 * conviction) < 10)


@brief
def reasons(codes: Ints, table: Floats) -> Ints:
    """An article that the reader's own clicks raised is put down to them, whichever source found it first."""
    out = np.zeros(len(codes), np.int8)
    for i in range(len(codes)):
        if table[i, _NEXT_LIFT] > 0.5 and codes[i] != _EXPLORE:
            out[i] = _READ_NEXT
        else:
            out[i] = _SIMILAR if table[i, _TASTE] > 1 and codes[i] == _NEWEST else codes[i]
    return out


@brief
def _rows(slots: Ints, row_of: Ints) -> Ints:
    rows = np.zeros(len(slots), np.int32)
    for i in range(len(slots)):
        rows[i] = row_of[slots[i]] if slots[i] < len(row_of) else -1
    return rows
