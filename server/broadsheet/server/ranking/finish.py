"""The personal finish: a bounded set of candidates, scored for one reader."""

from collections.abc import Callable

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.inputs import Shelf
from broadsheet.server.ranking.model import COLUMN, Network
from broadsheet.server.ranking.picks import Picks
from broadsheet.server.ranking.press import Press, Reason
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.signals import blend_of

Nearest = Callable[[Floats, int], Ints]
"""The slots of the k allowed articles nearest a vector, nearest first."""

# How many candidates each source may give.
FROM_EDITION, FROM_NEIGHBOURS, FROM_INTERESTS, FROM_INDEX = 60, 8, 16, 30
FROM_NEXT, FROM_SECTIONS = (24, 8, 4), (8, 4, 4)
CANDIDATES = 256
# With fewer clicks than this and no clusters to speak of, a site is small enough to search for each reader.
YOUNG = 3000

# The three rules below hold whatever a model has learned. Each is in the units of a score: a log of odds.
PULL = 11.0
"""What an article gains by matching a plain, strong taste."""
INTEREST = 2.0
"""What it gains by matching a declared interest, until clicks speak for themselves."""
FATIGUE, PATIENCE = 0.7, 2
"""What it loses each time that it is shown and ignored, beyond the first few."""


def take_editions(picks: Picks, profile: Profile, press: Press, quota: int) -> None:
    """The head of each of the reader's editions, or else of the front page."""
    blend, _ = blend_of(profile, press)
    for turn, edition in enumerate([press.editions[k] for k in blend.tolist()] or [press.front]):
        picks.take(edition.slots, edition.codes, quota // 2 if turn else quota)


def take_candidates(picks: Picks, profile: Profile, shelf: Shelf, press: Press, nearest: Nearest) -> None:
    """The edition, what others read next, the best of the reader's sections, and neighbours."""
    lookups, pairs = press.lookups, press.read_next
    take_editions(picks, profile, press, FROM_EDITION)
    for slot, quota in zip(profile.recent[: len(FROM_NEXT)].tolist(), FROM_NEXT, strict=False):
        if slot < len(lookups.rows) and (row := lookups.rows[slot]) >= 0:
            targets = pairs.targets[pairs.starts[row] : pairs.starts[row + 1]]
            picks.take(press.slots.take(targets), Reason.READ_NEXT, quota)
    starts = lookups.section_starts
    for section, quota in zip(profile.sections[: len(FROM_SECTIONS)].tolist(), FROM_SECTIONS, strict=False):
        if 0 <= section < len(starts) - 1:
            picks.take(lookups.by_section[starts[section] : starts[section + 1]], Reason.SIMILAR, quota)
    if profile.interests is not None:
        picks.take(matching(lookups.by_trend, profile), Reason.INTERESTS, FROM_INTERESTS)
    if profile.vector is None:
        return
    if lookups.pool_vectors.shape[1] == len(profile.vector):
        latest = shelf.vectors[profile.recent[0]] if len(profile.recent) else profile.vector
        closeness = lookups.pool_vectors @ (latest + profile.vector) / 2 + lookups.pool_offsets
        picks.take(lookups.pool[np.argsort(-closeness)], Reason.SIMILAR, FROM_NEIGHBOURS)
    if _needs_index(picks, profile, shelf, press):
        found = nearest(profile.vector, FROM_INDEX + min(len(profile.barred), 200))
        picks.take(np.array(found, np.int32), Reason.SIMILAR, FROM_INDEX)


def matching(slots: Ints, profile: Profile) -> Ints:
    """Those of `slots` that match the reader's declared interests."""
    if profile.interests is None:
        return slots[:0]
    slots = slots[slots < len(profile.interests)]
    return slots[profile.interests[slots]]


def finish(
    network: Network, table: Floats, slots: Ints, profile: Profile, shelf: Shelf, press: Press
) -> Floats:
    """Scores for `slots`, whose signals are `table`."""
    scores = network(table)
    for change in rules(slots, profile, shelf, press).values():
        scores += change
    # Equal articles must tie exactly, whatever rounding their place in a matrix product gave them.
    return scores.round(4)


def rules(slots: Ints, profile: Profile, shelf: Shelf, press: Press) -> dict[str, Floats]:
    """What each rule that touches this reader adds to the scores."""
    changes = {}
    if (pull := _pull(slots, profile, shelf, press)) is not None:
        changes["taste"] = PULL * pull
    if profile.interests is not None:
        changes["interests"] = np.isin(slots, matching(slots, profile)) * INTEREST / (1 + profile.clicks / 5)
    if len(profile.ignored):
        changes["fatigue"] = -fatigue(slots, profile)
    return changes


def fatigue(slots: Ints, profile: Profile) -> Floats:
    """What each article loses for having been shown to this reader too often."""
    if not len(profile.ignored):
        return np.zeros(len(slots))
    at = np.minimum(np.searchsorted(profile.ignored, slots), len(profile.ignored) - 1)
    return np.asarray(
        FATIGUE * np.maximum(profile.ignored_counts[at] * (profile.ignored[at] == slots) - PATIENCE, 0)
    )


def reasons(codes: Ints, table: Floats) -> Ints:
    """An article that the reader's last click raised is put down to that, whichever source found it first."""
    raised = (table[:, COLUMN["next_lift"]] > 0.5) & (codes != Reason.EXPLORE)
    return np.where(raised, np.int8(Reason.READ_NEXT), codes)


def _convictions(profile: Profile, press: Press) -> tuple[float, float]:
    """From 0 to 1, how plainly the reader keeps to one section, and to one region of the space."""
    evidence = _ramp(len(profile.recent), 5, 12)
    if not evidence:
        return 0.0, 0.0
    section, starts, share = profile.sections[0], press.lookups.section_starts, 0.0
    # Keeping to a section that is most of the paper shows no taste.
    if section >= 0 and 2 * np.diff(starts[section : section + 2]).sum() <= len(press.slots):
        share = float(profile.section_clicks[0] / profile.section_clicks.sum())
    likeness = 1 - profile.scatter / press.scale.mean
    return (evidence * _ramp(share, 0.55, 0.9)) ** 2, (evidence * _ramp(likeness, 0.35, 0.7)) ** 2


def _pull(slots: Ints, profile: Profile, shelf: Shelf, press: Press) -> Floats | None:
    """From 0 to 1, how far each article suits a taste that must show; None for most readers, who have none.

    A model is fitted to the usual reader, who samples the whole front page. Few logs hold enough readers of
    one subject to teach it that they want nothing else.
    """
    by_section, by_vector = _convictions(profile, press)
    if profile.given or profile.outlier:
        by_vector = max(by_vector, 0.25 if profile.given else 0.15)
    if not (by_section or by_vector) or not len(slots):
        return None
    pull = np.zeros(len(slots))
    if by_section:
        pull += by_section * (shelf.sections[slots] == profile.sections[0])
    if by_vector and profile.vector is not None:
        vectors = shelf.vectors[slots]
        likeness = press.scale.likeness(((vectors - profile.vector) ** 2).sum(axis=1)) * vectors.any(axis=1)
        pull = np.maximum(
            pull, by_vector * np.clip(likeness / max(1 - profile.scatter / press.scale.mean, 0.5), 0, 1)
        )
    return pull


def _needs_index(picks: Picks, profile: Profile, shelf: Shelf, press: Press) -> bool:
    """Whether editions fail this reader, so that a search from their own vector is worth its cost."""
    young = len(press.editions) < 2 and press.clicks < YOUNG
    if profile.outlier or young:
        return True
    conviction = max(_convictions(profile, press))
    if conviction < 0.3 or (pull := _pull(picks.slots, profile, shelf, press)) is None:
        return False
    return bool(np.count_nonzero(pull > 0.7 * conviction) < 10)


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
