"""One reader's feed: the finished edition, then further sources until the page is full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import Floats, Ints, Mask
from broadsheet.server.ranking.candidates import CANDIDATES, Nearest, reasons, take_candidates, take_editions
from broadsheet.server.ranking.editions import print_editions
from broadsheet.server.ranking.exploration import never_rising, weave
from broadsheet.server.ranking.finish import fatigue, finish, matching
from broadsheet.server.ranking.inputs import Log, Shelf
from broadsheet.server.ranking.model import COLUMN, Model, Network
from broadsheet.server.ranking.picks import Picks
from broadsheet.server.ranking.press import REASONS, Press, Reason
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.signals import blend_of, signals

VARIANTS = ("learned", "default", "edition", "trending")
"""The press's model; the default weights for the finish; editions with no finish; the site's trend alone."""
SOURCES = ("edition", "similar", "interests", "front_page", "newest")
# Articles from a further source follow the scored ones in steps of this much.
STEP = 0.01
_DEFAULTS = Model()


@dataclass(eq=False, slots=True)
class Page:
    slots: Ints
    scores: Floats
    """Finite, and never rising. They can be compared within one page only."""
    codes: Ints
    """Positions in `REASONS`."""
    source: str
    """Which of `SOURCES` gave the first article."""
    exhausted: bool
    """Whether the page is short because nothing is left for this reader."""

    @property
    def reasons(self) -> list[str]:
        return [REASONS[code] for code in self.codes.tolist()]


def make_feed(
    profile: Profile,
    shelf: Shelf,
    press: Press | None,
    allowed: Mask,
    exclude: Ints | Sequence[int],
    limit: int,
    now: float,
    nearest: Nearest,
    *,
    variant: str = "learned",
) -> Page:
    """The best `limit` of the `allowed` articles that the reader has not read, hidden or excluded.

    A longer page begins with the shorter one, so pages can be cut from it.
    """
    if variant not in VARIANTS:
        raise InvalidArgument(f"unknown variant {variant!r}: choose from {', '.join(VARIANTS)}")
    if limit < 0:
        raise InvalidArgument(f"limit must not be negative, but is {limit}")
    barred = profile.barred
    if len(exclude):
        barred = np.sort(np.concatenate((barred, np.asarray(exclude, np.int32))))
    allowed = allowed[: len(shelf)]
    picks = Picks(allowed, barred, max(min(limit, len(shelf)), CANDIDATES))
    source, order, scores, codes = _scored(picks, profile, shelf, press, limit, now, nearest, variant)
    slots = picks.slots[order]

    if len(slots) < limit:
        scored = len(picks)
        for name, found, reason in _fallbacks(picks, profile, shelf, press, allowed, limit, nearest, variant):
            source = source if len(picks) else name
            picks.take(found, reason, len(found))
            if len(picks) >= limit:
                break
        further = picks.slots[scored:limit]
        slots, codes = np.concatenate((slots, further)), np.concatenate((codes, picks.codes[scored:limit]))
        last = scores[-1] if len(scores) else STEP
        scores = np.concatenate((scores, last - STEP * np.arange(1, len(further) + 1)))
    return Page(slots, scores, codes, source, len(slots) < limit)


def _fallbacks(
    picks: Picks,
    profile: Profile,
    shelf: Shelf,
    press: Press | None,
    allowed: Mask,
    limit: int,
    nearest: Nearest,
    variant: str,
) -> Iterator[tuple[str, Ints, Ints | int]]:
    """Where a feed goes on when the scored articles run out, or there are none. Later sources cost more."""
    if variant != "trending":
        if press is not None:
            for cluster in blend_of(profile, press)[0].tolist():
                yield "edition", press.editions[cluster].slots, press.editions[cluster].codes
        if profile.vector is not None:
            found = nearest(profile.vector, min(picks.reach(limit), max(len(shelf), 1)))
            yield "similar", np.array(found, np.int32), Reason.SIMILAR
        if profile.interests is not None:
            if press is not None:
                yield "interests", matching(press.lookups.by_trend, profile), Reason.INTERESTS
            size = min(len(allowed), len(profile.interests))
            wanted = allowed[:size] & profile.interests[:size]
            yield "interests", shelf.newest(wanted, picks.reach(limit)), Reason.INTERESTS
    if press is not None:
        yield "front_page", press.front.slots, press.front.codes
    yield "newest", shelf.newest(allowed, picks.reach(limit)), Reason.NEWEST


def scoring(
    profile: Profile, press: Press, variant: str
) -> Literal["trend", "finish", "editions", "front"] | None:
    """How this reader's candidates are scored; None if declared interests are all there is to go by."""
    if variant == "trending":
        return "trend"
    if profile.vector is None and not len(profile.recent):
        return "front" if profile.interests is None else None
    if variant != "edition":
        return "finish"
    return "editions" if len(blend_of(profile, press)[0]) else "front"


def finishing(press: Press, variant: str) -> Network:
    return (press.model if variant == "learned" else _DEFAULTS).finish


def _scored(
    picks: Picks,
    profile: Profile,
    shelf: Shelf,
    press: Press | None,
    limit: int,
    now: float,
    nearest: Nearest,
    variant: str,
) -> tuple[str, Ints, Floats, Ints]:
    """Fill `picks` with candidates. Returns their source, then the page's positions, scores and reasons."""
    if press is None or (method := scoring(profile, press, variant)) is None:
        return "newest", np.empty(0, np.intp), np.empty(0), picks.codes
    blend, weights = blend_of(profile, press)
    source = "edition" if len(blend) and variant != "trending" else "front_page"
    lookups = press.lookups

    if method == "trend":
        picks.take(lookups.by_trend, Reason.TRENDING, CANDIDATES)
        scores, codes = press.table[lookups.rows[picks.slots], COLUMN["trend"]], picks.codes
    elif method == "finish":
        take_candidates(picks, profile, shelf, press, nearest)
        table = signals(profile, shelf, press, picks.slots, now)
        scores = finish(finishing(press, variant), table, picks.slots, profile, shelf, press)
        codes = reasons(picks.codes, table)
    elif method == "editions":
        take_editions(picks, profile, press, CANDIDATES // 2)
        scores = weights @ lookups.by_cluster[blend[:, None], lookups.rows[picks.slots], 0]
        scores, codes = scores.round(4), picks.codes
    else:
        # The front page is in order already, and has settled its own ties.
        take_editions(picks, profile, press, CANDIDATES // 2)
        scores = lookups.front_scores[lookups.rows[picks.slots]] - fatigue(picks.slots, profile.ignored)
        order = np.argsort(-scores, kind="stable")[:limit]
        return source, order, scores[order], picks.codes[order]

    if not (press.has_impressions and press.model.exploration):
        order = shelf.best(picks.slots, scores, limit)
        return source, order, scores[order], codes[order]
    trials = np.flatnonzero((codes == Reason.EXPLORE) & (fatigue(picks.slots, profile.ignored) == 0))
    order = weave(shelf.best(picks.slots, scores, len(scores)), trials, press.model.exploration)
    return source, order[:limit], never_rising(scores[order])[:limit], codes[order[:limit]]


def rank(
    profile: Profile, shelf: Shelf, press: Press | None, slots: Ints | Sequence[int], now: float
) -> Floats:
    """Scores for the caller's own candidates, in the order given; higher is better. Nothing is left out."""
    slots = np.array(slots, np.int32)
    if len(slots) and not 0 <= slots.min() <= slots.max() < len(shelf):
        raise InvalidArgument("a candidate is not on the shelf")
    distinct, inverse = np.unique(slots, return_inverse=True)
    if press is None:
        eligible = np.zeros(len(shelf), bool)
        eligible[distinct] = True
        press = print_editions(shelf, eligible, Log.empty(), distinct[:0], None, _DEFAULTS, now)
    network = press.model.shown if press.has_impressions else press.model.finish
    return finish(network, signals(profile, shelf, press, distinct, now), distinct, profile, shelf, press)[
        inverse
    ]
