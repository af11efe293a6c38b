"""The bounded set of articles that are scored for one reader."""

from collections.abc import Callable

import numpy as np

from broadsheet.server.jit import kernel_with_gil
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.editions.edition_set import EditionSet, Reason
from broadsheet.server.ranking.feed.picks import Picks
from broadsheet.server.ranking.feed.rerank import matching, taste_bonus, taste_strengths
from broadsheet.server.ranking.feed.signals import blend_of
from broadsheet.server.ranking.inputs import ArticleTable
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import COLUMN

Nearest = Callable[[Floats, int], Ints]
"""The rows of the k allowed articles nearest a vector, nearest first."""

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


def take_editions(picks: Picks, profile: Profile, editions: EditionSet, quota: int) -> None:
    """The head of each of the reader's editions, or else of the front page."""
    blend, _ = blend_of(profile, editions)
    for turn, edition in enumerate([editions.by_cluster[k] for k in blend.tolist()] or [editions.front]):
        picks.take(edition.rows, edition.codes, quota // 2 if turn else quota)


def take_candidates(
    picks: Picks, profile: Profile, articles: ArticleTable, editions: EditionSet, nearest: Nearest
) -> None:
    """The edition, what others read next, the best of the reader's sections, and neighbours."""
    lookups, vector, recent = editions.lookups, profile.vector, profile.recent
    take_editions(picks, profile, editions, FROM_EDITION)
    latest = _entries(recent, lookups.entries)
    picks.take_runs(lookups.next_rows, editions.read_next.starts, latest, Reason.READ_NEXT, FROM_NEXT)
    picks.take_runs(
        lookups.by_section, lookups.section_starts, profile.sections, Reason.SIMILAR, FROM_SECTIONS
    )
    if profile.interests is not None:
        picks.take(matching(lookups.by_trend, profile), Reason.INTERESTS, FROM_INTERESTS)
    if vector is None:
        return
    if len(lookups.pool.middle) == len(vector):
        closeness = lookups.pool.closeness(vector, articles.vectors, recent)
        picks.take_best(lookups.pool.rows, closeness, Reason.SIMILAR, FROM_NEIGHBOURS)
    if _needs_index(picks, profile, articles, editions):
        found = nearest(vector, FROM_INDEX + min(len(profile.barred), 200))
        picks.take(np.array(found, np.int32), Reason.SIMILAR, FROM_INDEX)


def _needs_index(picks: Picks, profile: Profile, articles: ArticleTable, editions: EditionSet) -> bool:
    """Whether editions fail this reader, so that a search from their own vector is worth its cost."""
    young = len(editions.by_cluster) < 2 and editions.clicks < YOUNG
    if profile.outlier or young:
        return True
    strength = max(taste_strengths(profile, editions))
    if strength < 0.3 or (bonuses := taste_bonus(picks.rows, profile, articles, editions)) is None:
        return False
    return bool(np.count_nonzero(bonuses > 0.7 * strength) < 10)


@kernel_with_gil
def reasons(codes: Ints, table: Floats) -> Ints:
    """An article that the reader's own clicks raised is put down to them, whichever source found it first."""
    out = np.zeros(len(codes), np.int8)
    for i in range(len(codes)):
        if table[i, _NEXT_LIFT] > 0.5 and codes[i] != _EXPLORE:
            out[i] = _READ_NEXT
        else:
            out[i] = _SIMILAR if table[i, _TASTE] > 1 and codes[i] == _NEWEST else codes[i]
    return out


@kernel_with_gil
def _entries(rows: Ints, entry_of: Ints) -> Ints:
    entries = np.zeros(len(rows), np.int32)
    for i in range(len(rows)):
        entries[i] = entry_of[rows[i]] if rows[i] < len(entry_of) else -1
    return entries
