"""A log arranged so that any moment can be lived again, knowing only what came before it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, Mask, run_starts, stable_order
from broadsheet.server.ranking.counts.activity import NO_CLUSTER, RECENT_EVENTS
from broadsheet.server.ranking.editions.building import build_editions
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.inputs import IMPRESSION, VISIT_GAP, ArticleTable, Log
from broadsheet.server.ranking.readers.profiles import Profile, profile
from broadsheet.server.ranking.readers.taste import tastes
from broadsheet.server.ranking.scoring.model import Model

if TYPE_CHECKING:
    from broadsheet.server.clustering import Clusters

READERS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class ShownList:
    """Articles that a reader saw together, of which they clicked some but not all."""

    reader: int
    time: float
    rows: Ints
    clicked: Mask


class Timeline:
    """History with no time precedes everything else. As for a server, its order in the log means nothing."""

    def __init__(self, log: Log) -> None:
        self._untimed = untimed = int(np.isnan(log.times).sum())
        order = np.argsort(np.fmax(log.times, -np.inf), kind="stable")
        order[:untimed] = order[stable_order(log.articles[order[:untimed]])]
        in_time = log[order]
        self.readers = int(log.readers.max(initial=-1)) + 1
        self.timed = in_time[self._untimed :]
        self._in_time = in_time
        self._by_reader = stable_order(in_time.readers).astype(np.int32)
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(log.readers, minlength=self.readers))])

    def _end(self, now: float) -> int:
        return self._untimed + int(np.searchsorted(self.timed.times, now))

    def before(self, now: float) -> Log:
        """Every event strictly before `now`."""
        return self._in_time[: self._end(now)]

    def history(self, reader: int, now: float) -> Log:
        """One reader's events before `now`."""
        events = self._by_reader[self._starts[reader] : self._starts[reader + 1]]
        return self._in_time[events[events < self._end(now)]]

    def histories(self, readers: Ints, now: float | Floats) -> Log:
        """Several readers' events before `now` (one time, or one each), numbered by place in `readers`."""
        counts = self._starts[readers + 1] - self._starts[readers]
        owners = np.repeat(np.arange(len(readers)), counts)
        events = self._by_reader[
            np.arange(len(owners)) + (self._starts[readers + 1] - counts.cumsum())[owners]
        ]
        ends = np.broadcast_to(self._untimed + np.searchsorted(self.timed.times, now), len(readers))
        past = events < ends[owners]
        log = self._in_time[events[past]]
        return Log(owners[past], log.articles, log.kinds, log.times, log.feeds)

    @cached_property
    def cases(self) -> Log:
        """The clicks that a feed could have earned, in time order: each reader's first on each article."""
        log = self._in_time
        events = np.flatnonzero(log.kinds != IMPRESSION)
        order = stable_order(self._pairs(log, events))
        firsts = np.sort(events[order[run_starts(self._pairs(log, events[order]))]])
        return log[firsts[(firsts >= self._untimed) & log.read[firsts]]]

    def shown_lists(self, start: float, end: float) -> list[ShownList]:
        """The lists first shown from `start` until `end`, in time order.

        A list is one reader's impressions with one feed code, or with none and one time. A click counts if
        it follows the impression within a visit.
        """
        first, last = np.searchsorted(self.timed.times, [start - VISIT_GAP, end + 2 * VISIT_GAP])
        log = self.timed[first:last]
        is_shown, is_read = log.kinds == IMPRESSION, log.read
        if not is_shown.any():
            return []
        pairs = self._pairs(log, np.arange(len(log)))
        order = np.lexsort((is_read, log.times, pairs))
        later = np.where(is_read[order], np.arange(len(log)), len(log) - 1)
        following = np.empty(len(log), np.intp)
        following[order] = order[np.minimum.accumulate(later[::-1])[::-1]]
        clicked = (
            is_read[following] & (pairs[following] == pairs) & (log.times[following] <= log.times + VISIT_GAP)
        )

        shown = np.flatnonzero(is_shown)
        moments = np.searchsorted(log.times, log.times[shown])
        groups = np.where(log.feeds[shown] < 0, -1 - moments, log.feeds[shown])
        order = np.lexsort((groups, log.readers[shown]))
        shown = shown[order]
        lists = []
        for events in np.split(
            shown, np.flatnonzero(run_starts(log.readers[shown]) | run_starts(groups[order]))[1:]
        ):
            time, hits = float(log.times[events[0]]), clicked[events]
            if start <= time < end and hits.any() and not hits.all():
                lists.append(ShownList(int(log.readers[events[0]]), time, log.articles[events], hits))
        return sorted(lists, key=lambda shown: shown.time)

    @staticmethod
    def _pairs(log: Log, events: Ints) -> Ints:
        """One number for each pair of reader and article."""
        width = int(log.articles.max(initial=0)) + 1
        return log.readers[events].astype(np.int64) * width + log.articles[events]


class PastState:
    """The worker's editions and the server's profiles at past moments, for one space and one run."""

    def __init__(
        self,
        timeline: Timeline,
        articles: ArticleTable,
        clusters: "Clusters | None",
        expires: Floats | None = None,
    ) -> None:
        self.timeline, self.articles = timeline, articles
        self.clusters = clusters or None
        self._expires = expires
        self._placed = np.full(timeline.readers, NO_CLUSTER, np.int32)
        self._clicks = np.zeros(timeline.readers, np.int32)
        self._fresh = np.zeros(timeline.readers, bool)
        self._end = 0

    def eligible(self, now: float) -> Mask:
        """Strictly before `now`, since an article may take its birth from the very click to be predicted."""
        return (
            self.articles.born < now
            if self._expires is None
            else (self.articles.born < now) & ~(self._expires <= now)
        )

    def editions(self, now: float, model: Model) -> EditionSet:
        timed = self.timeline.timed
        end = int(np.searchsorted(timed.times, now))
        log = timed[max(end - RECENT_EVENTS, 0) : end]
        self._fresh[timed.readers[min(end, self._end) : max(end, self._end)]] = False
        self._end = end
        if self.clusters is not None:
            self._place(np.unique(log.readers[~self._fresh[log.readers]]), self.clusters, now)
        return build_editions(
            self.articles,
            self.eligible(now),
            log,
            self._placed,
            self.clusters,
            model,
            now,
            reader_clicks=self._clicks,
        )

    def profile(self, reader: int, now: float) -> Profile:
        return profile(self.timeline.history(reader, now), self.articles, self.clusters)

    def _place(self, readers: Ints, clusters: "Clusters", now: float) -> None:
        for start in range(0, len(readers), READERS_AT_ONCE):
            some = readers[start : start + READERS_AT_ONCE]
            taste = tastes(self.timeline.histories(some, now), self.articles, len(some))
            placed = clusters.place(taste.vectors, taste.clicks.astype(np.float32), taste.focus)
            self._placed[some] = np.where(taste.vectors.any(axis=1), placed, NO_CLUSTER)
            self._clicks[some], self._fresh[some] = taste.clicks, True
