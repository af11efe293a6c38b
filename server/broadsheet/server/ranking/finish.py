"""The personal finish: a network's scores, and the three rules that hold whatever it has learned."""

import numpy as np

from broadsheet.server.ranking.arrays import NO_FLOATS, Floats, Ints
from broadsheet.server.ranking.inputs import Shelf
from broadsheet.server.ranking.jit import brief
from broadsheet.server.ranking.model import Network
from broadsheet.server.ranking.picks import below
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.profiles import Profile

# Each rule is in the units of a score: a log of odds.
PULL = 11.0
"""What an article gains by matching a plain, strong taste."""
INTEREST = 2.0
"""What it gains by matching a declared interest, until clicks speak for themselves."""
FATIGUE, PATIENCE = 0.7, 2
"""What it loses each time that it is shown and ignored, beyond the first few."""


def finish(
    network: Network, table: Floats, slots: Ints, profile: Profile, shelf: Shelf, press: Press
) -> Floats:
    """Scores for `slots`, whose signals are `table`."""
    scores = network(table)
    for change in rules(slots, profile, shelf, press).values():
        scores += change
    return scores


def rules(slots: Ints, profile: Profile, shelf: Shelf, press: Press) -> dict[str, Floats]:
    """What each rule that touches this reader adds to the scores."""
    changes = {}
    if (pulls := pull(slots, profile, shelf, press)) is not None:
        changes["taste"] = PULL * pulls
    if profile.interests is not None:
        changes["interests"] = np.isin(slots, matching(slots, profile)) * INTEREST / (1 + profile.clicks / 5)
    if len(profile.ignored):
        changes["fatigue"] = -fatigue(slots, profile.ignored)
    return changes


def matching(slots: Ints, profile: Profile) -> Ints:
    """Those of `slots` that match the reader's declared interests."""
    if profile.interests is None:
        return slots[:0]
    slots = slots[slots < len(profile.interests)]
    return slots[profile.interests[slots]]


@brief
def fatigue(slots: Ints, ignored: Ints) -> Floats:
    """What each article loses for having been shown too often. `ignored` is that of a profile."""
    losses = np.zeros(len(slots), np.float32)
    for i in range(len(slots)):
        shown = below(ignored, slots[i] + 1) - below(ignored, slots[i])
        losses[i] = FATIGUE * max(shown - PATIENCE, 0)
    return losses


def convictions(profile: Profile, press: Press) -> tuple[float, float]:
    """From 0 to 1, how plainly the reader keeps to one section, and to one region of the space."""
    if len(profile.recent) <= 5:
        return 0.0, 0.0
    evidence, section = _ramp(len(profile.recent), 5, 12), profile.sections.item(0)
    # Keeping to a section that is most of the paper shows no taste.
    share = profile.loyalty if section >= 0 and section != press.lookups.main_section else 0.0
    likeness = 1 - profile.scatter / press.scale.mean
    return (evidence * _ramp(share, 0.55, 0.9)) ** 2, (evidence * _ramp(likeness, 0.35, 0.7)) ** 2


def pull(slots: Ints, profile: Profile, shelf: Shelf, press: Press) -> Floats | None:
    """From 0 to 1, how far each article suits a taste that must show; None for most readers, who have none.

    A model is fitted to the usual reader, who samples the whole front page. Few logs hold enough readers of
    one subject to teach it that they want nothing else.
    """
    by_section, by_vector = convictions(profile, press)
    if profile.given or profile.outlier:
        by_vector = max(by_vector, 0.25 if profile.given else 0.15)
    if not (by_section or by_vector) or not len(slots):
        return None
    section, usual = profile.sections.item(0) if by_section else -1, press.scale.mean
    own = profile.vector if by_vector and profile.vector is not None else NO_FLOATS
    full = max(1 - profile.scatter / usual, 0.5)
    return _pull(slots, shelf.sections, section, by_section, shelf.vectors, own, by_vector, usual, full)


@brief
def _pull(
    slots: Ints,
    section_of: Ints,
    section: int,
    by_section: float,
    vectors: Floats,
    own: Floats,
    by_vector: float,
    usual: float,
    full: float,
) -> Floats:
    """Likeness to `own` is 0 at the `usual` squared distance and 1 at none. It counts up to `full`."""
    pulls = np.zeros(len(slots), np.float32)
    for i in range(len(slots)):
        square = length = np.float32(0)
        for j in range(len(own)):
            square += (vectors[slots[i], j] - own[j]) * (vectors[slots[i], j] - own[j])
            length += vectors[slots[i], j] * vectors[slots[i], j]
        likeness = min((1 - float(square) / usual) / full, 1.0) if length > 0 else 0.0
        pulls[i] = max(by_section * (section_of[slots[i]] == section), by_vector * likeness)
    return pulls


def _ramp(value: float, low: float, high: float) -> float:
    return 0.0 if value <= low else 1.0 if value >= high else (value - low) / (high - low)
