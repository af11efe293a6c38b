"""What the whole site says about each article: its share of the clicks, its click rate and its age."""

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, run_starts, totals
from broadsheet.server.ranking.counts.activity import Clicks, Showings, active_seconds, decayed
from broadsheet.server.ranking.inputs import ArticleTable
from broadsheet.server.ranking.scoring.model import ARTICLE_SIGNALS

STRETCHES = (1 / 16, 1 / 4, 1, 4, 16, 64)
"""Multiples of the half-life at which shares are counted. How they differ tells rising from falling."""
# The trend leans a little on the slower shares, which order the articles that have no recent click.
TREND_MIX = (0.0, 0.15, 0.7, 0.1, 0.03, 0.02)
# Clicks that an article is taken to have before its first: one just published, and any other.
NEW_CLICKS, OLD_CLICKS = 0.2, 0.002
NEW_SECONDS = 6 * 3600.0
# A trickle of new articles is news, but a flood is an archive being loaded. They share this many credits.
NEW_CREDITS = 50
OLD_SECONDS = 7 * 86400.0
BLANKS = 2
"""The table ends with entries for any article that it lacks: one newer than the table, then an older one."""
OLD_ENTRY = -1


def article_signals(
    articles: ArticleTable, rows: Ints, entries: Ints, clicks: Clicks, showings: Showings, typical: Floats
) -> Floats:
    """A float32 table (len(rows) + BLANKS, ARTICLE_SIGNALS). `entries` is each article's entry in it."""
    size = len(rows) + BLANKS
    clicked = entries[clicks.rows] % size

    def count(weights: Floats) -> tuple[Floats, float]:
        counts = totals(clicked, weights, size)
        counts[OLD_ENTRY] = 0
        return counts, float(weights.sum()) + 1

    signals: dict[str, Floats] = {"typical": np.append(typical, np.zeros(BLANKS))}
    weights = [decayed(clicks.ages, stretch) for stretch in STRETCHES]
    trend = np.zeros(size)
    for rung, (weight, part) in enumerate(zip(weights, TREND_MIX, strict=True)):
        counts, total = count(weight)
        signals[f"share_{rung}"] = np.log((counts + 0.25) / total)
        trend += part * counts / total

    age = np.append(_ages(articles.born[rows], clicks), [0.0, OLD_SECONDS])
    newness = 1 / (1 + age / NEW_SECONDS)
    credits = newness[trend == 0].sum()
    prior = OLD_CLICKS + NEW_CLICKS * newness * min(1.0, NEW_CREDITS / credits)
    signals["trend"] = np.log(trend + prior / (weights[2].sum() + 1))
    signals["age"] = np.log1p(np.minimum(age, OLD_SECONDS) / 600)

    # What people come for is not always what they stay for.
    for name, rung in (("opening", 3), ("recent_opening", 1)):
        counts, total = count(weights[rung] * clicks.opening)
        signals[name] = np.log((counts + 0.25) / total) - signals[f"share_{rung}"]
    # Those who are here now and have read an article will not click it again, so its share understates
    # what the others make of it.
    for name, rung in (("saturation", 2), ("recent_saturation", 1)):
        signals[name] = count(_later_sums(weights[rung], clicks))[0] / (weights[rung].sum() + 20)

    by_section = totals(articles.sections[clicks.rows] + 1, weights[5], len(articles.section_names) + 1)
    usual = (by_section @ by_section + 1) / (by_section.sum() ** 2 + 10)
    by_section = (by_section + 1) / (by_section.sum() + 10)
    signals["section_share"] = np.log(np.append(by_section[articles.sections[rows] + 1], [usual] * BLANKS))

    shown = entries[showings.rows] % size
    signals["click_rate"], signals["shown"] = _click_rates(shown, showings, 16, size)
    signals["recent_rate"], signals["recently_shown"] = _click_rates(shown, showings, 1, size)
    return np.stack([signals[name] for name in ARTICLE_SIGNALS], axis=1, dtype=np.float32)


def _ages(born: Floats, clicks: Clicks) -> Floats:
    """Active seconds since each birth. Births count as activity, so a site with no clicks has ages too."""
    ticks = np.sort(np.concatenate([born, clicks.times]))
    return active_seconds(ticks)[np.searchsorted(ticks, born)]


def _later_sums(weights: Floats, clicks: Clicks) -> Floats:
    """For each click, the total weight of the same reader's later clicks."""
    running = np.cumsum(weights)
    starts = run_starts(clicks.readers)
    return np.asarray(running[np.roll(starts, -1)][np.cumsum(starts) - 1] - running)


def _click_rates(entries: Ints, showings: Showings, stretch: float, size: int) -> tuple[Floats, Floats]:
    """Logs of each article's clicks over those expected of an average article, and of the expected."""
    weights = decayed(showings.ages, stretch)
    hits = totals(entries, weights * showings.clicked, size)
    expected = totals(entries, weights, size) * hits.sum() / max(weights.sum(), 1e-30)
    hits[OLD_ENTRY] = expected[OLD_ENTRY] = 0
    return np.log((hits + 2) / (expected + 2)), np.log1p(expected)
