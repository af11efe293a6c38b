"""A sample of the readers and their latest events, which costs the same however many there are."""

import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.storage import dashboard_queries, reader_vectors
from broadsheet.storage.dashboard_queries import Tally

_EVENTS, _READERS = 50_000, 2000
_FEWEST_SHOWN = 50
_FRESH_SECONDS = 2.0
_NOTHING = Tally(0, 0, 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """A sample of the readers, by id; those who were lately active, if there are enough."""

    #: Those that were serving, and their labels. It keeps no view, which could hold an old index in memory.
    clusters: Clusters | None
    labels: list[dict[str, Any]]
    ids: list[str]
    vectors: Floats
    #: Each one's cluster, by position; negative for an outlier, or with no clusters.
    positions: Ints
    #: (readers, 3): the fields of `Tally`.
    tallies: Ints
    #: The same for everybody in the latest events.
    total: Tally

    def tally(self, cluster: int | None) -> Tally:
        if cluster is None or not self.clusters:
            return self.total
        inside = (self.positions >= 0) & (self.clusters.ids[self.positions] == cluster)
        return Tally(*self.tallies[inside].sum(axis=0).tolist())

    def click_rate(self, cluster: int | None) -> float | None:
        """None with too few impressions to tell."""
        shown, taken, _ = self.tally(cluster)
        return taken / shown if shown >= _FEWEST_SHOWN else None

    def click_share(self, cluster: int) -> float | None:
        """None with no timed clicks."""
        every = int(self.tallies[:, 2].sum())
        return self.tally(cluster).clicks / every if every else None


class Surveyor:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._lock = mirror, threading.Lock()
        self._survey: Survey | None = None
        self._version, self._made = 0, 0.0

    def latest(self) -> Survey:
        """Of the serving run, and at most two seconds behind the events."""
        with self._lock:
            view = self._mirror.view
            fresh = self._version == view.site.version or time.monotonic() - self._made < _FRESH_SECONDS
            if not (self._survey and fresh and self._survey.labels is view.labels):
                self._survey = self._surveyed(view)
                self._version, self._made = view.site.version, time.monotonic()
            return self._survey

    def _surveyed(self, view: View) -> Survey:
        space = view.space
        with self._mirror.database.read() as transaction:
            tallies = dashboard_queries.tallies(transaction, _EVENTS)
            active = sorted(tallies)
            ids = [active[at] for at in np.random.default_rng(0).permutation(len(active))[:_READERS]]
            if len(ids) < _READERS:
                ids += reader_vectors.page(
                    transaction, space.id, space.dimension, "", _READERS - len(ids)
                ).ids
            found = reader_vectors.of(transaction, space.id, space.dimension, list(set(ids)))
        positions = np.full(len(found.ids), -1)
        if view.clusters and found.ids:
            positions = view.clusters.place(found.vectors, found.clicks, found.focus)
        counts = np.array([tallies.get(id, _NOTHING) for id in found.ids], np.int64).reshape(-1, 3)
        total = Tally(*map(sum, zip(_NOTHING, *tallies.values(), strict=True)))
        return Survey(view.clusters, view.labels, found.ids, found.vectors, positions, counts, total)
