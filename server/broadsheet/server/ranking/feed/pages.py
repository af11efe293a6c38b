"""One reader's feed: the finished edition, then further sources until the page is full."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import Floats, Ints, Mask
from broadsheet.server.ranking.editions.building import build_editions
from broadsheet.server.ranking.editions.edition_set import REASONS, EditionSet, Reason
from broadsheet.server.ranking.editions.exploration import never_rising, weave
from broadsheet.server.ranking.feed.candidates import (
    CANDIDATES,
    Nearest,
    reasons,
    take_candidates,
    take_editions,
)
from broadsheet.server.ranking.feed.picks import Picks
from broadsheet.server.ranking.feed.rerank import fatigue, matching, rerank
from broadsheet.server.ranking.feed.signals import blend_of, signals
from broadsheet.server.ranking.inputs import ArticleTable, Log
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import COLUMN, Model, Network

VARIANTS = ("learned", "default", "edition", "trending")
"""The site's model; the reranker's default weights; editions with no reranking; the trend alone."""
SOURCES = ("edition", "similar", "interests", "front_page", "newest")
# Articles from a further source follow the scored ones in steps of this much.
STEP = 0.01
_DEFAULTS = Model()


@dataclass(eq=False, slots=True)
class Page:
    rows: Ints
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
    articles: ArticleTable,
    editions: EditionSet | None,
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
    allowed = allowed[: len(articles)]
    picks = Picks(allowed, barred, max(min(limit, len(articles)), CANDIDATES))
    source, order, scores, codes = _scored(picks, profile, articles, editions, limit, now, nearest, variant)
    rows = picks.rows[order]

    if len(rows) < limit:
        scored = len(picks)
        for name, found, reason in _fallbacks(
            picks, profile, articles, editions, allowed, limit, nearest, variant
        ):
            source = source if len(picks) else name
            picks.take(found, reason, len(found))
            if len(picks) >= limit:
                break
        further = picks.rows[scored:limit]
        rows, codes = np.concatenate((rows, further)), np.concatenate((codes, picks.codes[scored:limit]))
        last = scores[-1] if len(scores) else STEP
        scores = np.concatenate((scores, last - STEP * np.arange(1, len(further) + 1)))
    return Page(rows, scores, codes, source, len(rows) < limit)


def _fallbacks(
    picks: Picks,
    profile: Profile,
    articles: ArticleTable,
    editions: EditionSet | None,
    allowed: Mask,
    limit: int,
    nearest: Nearest,
    variant: str,
) -> Iterator[tuple[str, Ints, Ints | int]]:
    """Where a feed goes on when the scored articles run out, or there are none. Later sources cost more."""
    if variant != "trending":
        if editions is not None:
            for cluster in blend_of(profile, editions)[0].tolist():
                yield "edition", editions.by_cluster[cluster].rows, editions.by_cluster[cluster].codes
        if profile.vector is not None:
            found = nearest(profile.vector, min(picks.reach(limit), max(len(articles), 1)))
            yield "similar", np.array(found, np.int32), Reason.SIMILAR
        if profile.interests is not None:
            if editions is not None:
                yield "interests", matching(editions.lookups.by_trend, profile), Reason.INTERESTS
            size = min(len(allowed), len(profile.interests))
            wanted = allowed[:size] & profile.interests[:size]
            yield "interests", articles.newest(wanted, picks.reach(limit)), Reason.INTERESTS
    if editions is not None:
        yield "front_page", editions.front.rows, editions.front.codes
    yield "newest", articles.newest(allowed, picks.reach(limit)), Reason.NEWEST


def scoring(
    profile: Profile, editions: EditionSet, variant: str
) -> Literal["trend", "rerank", "editions", "front"] | None:
    """How this reader's candidates are scored; None if declared interests are all there is to go by."""
    if variant == "trending":
        return "trend"
    if profile.vector is None and not len(profile.recent):
        return "front" if profile.interests is None else None
    if variant != "edition":
        return "rerank"
    return "editions" if len(blend_of(profile, editions)[0]) else "front"


def reranker(editions: EditionSet, variant: str) -> Network:
    return (editions.model if variant == "learned" else _DEFAULTS).rerank


def _scored(
    picks: Picks,
    profile: Profile,
    articles: ArticleTable,
    editions: EditionSet | None,
    limit: int,
    now: float,
    nearest: Nearest,
    variant: str,
) -> tuple[str, Ints, Floats, Ints]:
    """Fill `picks` with candidates. Returns their source, then the page's positions, scores and reasons."""
    if editions is None or (method := scoring(profile, editions, variant)) is None:
        return "newest", np.empty(0, np.intp), np.empty(0), picks.codes
    blend, weights = blend_of(profile, editions)
    source = "edition" if len(blend) and variant != "trending" else "front_page"
    lookups = editions.lookups

    if method == "trend":
        picks.take(lookups.by_trend, Reason.TRENDING, CANDIDATES)
        scores, codes = editions.table[lookups.entries[picks.rows], COLUMN["trend"]], picks.codes
    elif method == "rerank":
        take_candidates(picks, profile, articles, editions, nearest)
        table = signals(profile, articles, editions, picks.rows, now)
        scores = rerank(reranker(editions, variant), table, picks.rows, profile, articles, editions)
        codes = reasons(picks.codes, table)
    elif method == "editions":
        take_editions(picks, profile, editions, CANDIDATES // 2)
        scores = weights @ lookups.cells[blend[:, None], lookups.entries[picks.rows], 0]
        scores, codes = scores.round(4), picks.codes
    else:
        # The front page is in order already, and has settled its own ties.
        take_editions(picks, profile, editions, CANDIDATES // 2)
        scores = lookups.front_scores[lookups.entries[picks.rows]] - fatigue(picks.rows, profile.ignored)
        order = np.argsort(-scores, kind="stable")[:limit]
        return source, order, scores[order], picks.codes[order]

    if not (editions.has_impressions and editions.model.exploration):
        order = articles.best(picks.rows, scores, limit)
        return source, order, scores[order], codes[order]
    trials = np.flatnonzero((codes == Reason.EXPLORE) & (fatigue(picks.rows, profile.ignored) == 0))
    order = weave(articles.best(picks.rows, scores, len(scores)), trials, editions.model.exploration)
    return source, order[:limit], never_rising(scores[order])[:limit], codes[order[:limit]]


def rank(
    profile: Profile,
    articles: ArticleTable,
    editions: EditionSet | None,
    rows: Ints | Sequence[int],
    now: float,
) -> Floats:
    """Scores for the caller's own candidates, in the order given; higher is better. Nothing is left out."""
    rows = np.array(rows, np.int32)
    if len(rows) and not 0 <= rows.min() <= rows.max() < len(articles):
        raise InvalidArgument("a candidate is not in the article table")
    distinct, inverse = np.unique(rows, return_inverse=True)
    if editions is None:
        eligible = np.zeros(len(articles), bool)
        eligible[distinct] = True
        editions = build_editions(articles, eligible, Log.empty(), distinct[:0], None, _DEFAULTS, now)
    network = editions.model.shown if editions.has_impressions else editions.model.rerank
    return rerank(
        network, signals(profile, articles, editions, distinct, now), distinct, profile, articles, editions
    )[inverse]
