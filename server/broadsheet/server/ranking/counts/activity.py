"""The events that may move an edition, and the site's own clock.

The clock runs on activity: it counts clicks, and of a silence it counts only the first hour. So a trend
keeps its order through a night, an outage or seven years in an archive.
"""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.clustering.clusters import OUTLIER
from broadsheet.server.ranking.arrays import Floats, Ints, Mask, run_starts, stable_order
from broadsheet.server.ranking.inputs import IMPRESSION, VISIT_GAP, Log
from broadsheet.server.ranking.scoring.model import HalfLife

RECENT_EVENTS = 200_000
"""How many of the latest timed events `build_editions` wants."""
RECENT_CLICKS = 100_000
NO_CLUSTER = -1
LONGEST_SILENCE = 3600.0


@dataclass(frozen=True, eq=False)
class Clicks:
    """Each reader's first click on each article, ordered by reader and then by time."""

    readers: Ints
    rows: Ints
    times: Floats
    turns: Ints
    """Each click's position in time order."""
    ages: Floats
    """Half-lives before the latest click."""
    places: Ints
    """How many of these clicks the same reader made before."""
    opening: Mask
    """Whether the click began a visit."""

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, eq=False)
class Showings:
    """Each reader's first impression of each article."""

    readers: Ints
    rows: Ints
    ages: Floats
    clicked: Mask

    def __len__(self) -> int:
        return len(self.rows)


def activity(log: Log, reader_clusters: Ints, half_life: HalfLife) -> tuple[Clicks, Showings]:
    """The log's timed clicks and impressions, without outliers, crawlers and repeats."""
    events = np.flatnonzero(~np.isnan(log.times) & (reader_clusters[log.readers] != OUTLIER))
    events = events[np.argsort(log.times[events], kind="stable")]
    pairs = log.readers.astype(np.int64) * (log.articles.max(initial=0) + 1) + log.articles
    read = _first_of_each(events[log.read[events]], pairs)
    human = ~_crawlers(log.readers[read], log.articles[read], len(reader_clusters))[log.readers]
    read = read[human[read]][-RECENT_CLICKS:]
    shown = _first_of_each(events[(human & (log.kinds == IMPRESSION))[events]], pairs)

    times = log.times[read]
    ages = half_lives(times, half_life)
    turns = stable_order(log.readers[read])
    readers, by_reader = log.readers[read][turns], times[turns]
    starts, position = run_starts(readers), np.arange(len(read))
    places = position - np.maximum.accumulate(position * starts)
    opening = starts | (np.diff(by_reader, prepend=0.0) > VISIT_GAP)
    clicks = Clicks(readers, log.articles[read][turns], by_reader, turns, ages[turns], places, opening)

    shown_ages = np.append(ages, 0.0)[np.searchsorted(times, log.times[shown])]
    clicked = np.zeros(len(shown), bool)
    if len(shown):
        known = np.append(np.sort(pairs[read]), -1)
        clicked = known[np.searchsorted(known[:-1], pairs[shown])] == pairs[shown]
    return clicks, Showings(log.readers[shown], log.articles[shown], shown_ages, clicked)


def active_seconds(times: Floats) -> Floats:
    """For ascending times, the seconds from each to the last, with long silences cut short."""
    elapsed = np.cumsum(np.minimum(np.diff(times, prepend=times[:1]), LONGEST_SILENCE))
    return np.asarray(elapsed[-1:] - elapsed)


def half_lives(times: Floats, half_life: HalfLife) -> Floats:
    """For the ascending times of a site's clicks, the half-lives from each to the last."""
    later = len(times) - np.searchsorted(times, times, side="right")
    return np.asarray(later / half_life.clicks + active_seconds(times) / half_life.seconds)


def decayed(ages: Floats, stretch: float) -> Floats:
    """Weights under a half-life `stretch` times the model's. None reaches zero."""
    return np.asarray(np.exp2(-np.minimum(ages / stretch, 100.0)))


def _first_of_each(events: Ints, keys: Ints) -> Ints:
    order = stable_order(keys[events])
    return events[np.sort(order[run_starts(keys[events[order]])])]


def _crawlers(readers: Ints, articles: Ints, size: int) -> Mask:
    """Readers who open far more articles than a keen human does. They need no run to be noticed."""
    counts = np.bincount(readers, minlength=size)
    if not len(readers):
        return counts > 0
    keen = np.quantile(counts[counts > 0], 0.9, method="lower")
    many = min(50, np.count_nonzero(np.bincount(articles)) / 2)
    return np.asarray(counts > max(5 * keen, many))
