"""What the dashboard shows of readers and runs. No page waits for a pass over all readers."""

import threading
import time
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from broadsheet.model import Audit, Experiment, Run
from broadsheet.model.errors import NotFound
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom import experiments
from broadsheet.server.newsroom.mirror import Mirror, View
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.storage import glimpses, readers, runs
from broadsheet.storage.experiments import by_name
from broadsheet.storage.glimpses import Tally

EVENTS, READERS = 50_000, 2000
_FEWEST_SHOWN = 50
_SURVEY_SECONDS, _RESULTS_SECONDS, _PATIENCE = 2.0, 60.0, 0.5
_NOTHING = Tally(0, 0, 0)


@dataclass(frozen=True, eq=False)
class Survey:
    """A sample of the readers, the lately active first."""

    view: View
    ids: list[str]
    vectors: Floats
    #: Each one's cluster, by position; -1 for an outlier, or with no clusters.
    positions: Ints
    #: (readers, 3): the fields of `Tally`.
    tallies: Ints
    #: The same for everybody in the latest events.
    total: Tally

    def tally(self, cluster: int | None) -> Tally:
        if cluster is None or not self.view.clusters:
            return self.total
        inside = (self.positions >= 0) & (self.view.clusters.ids[self.positions] == cluster)
        return Tally(*self.tallies[inside].sum(axis=0).tolist())

    def click_rate(self, cluster: int | None) -> float | None:
        """None with too few impressions to tell."""
        shown, taken, _ = self.tally(cluster)
        return taken / shown if shown >= _FEWEST_SHOWN else None

    def click_share(self, cluster: int) -> float | None:
        """None with no timed clicks."""
        every = int(self.tallies[:, 2].sum())
        return self.tally(cluster).clicks / every if every else None


class Overview:
    def __init__(self, mirror: Mirror) -> None:
        self._mirror, self._database = mirror, mirror.database
        self._lock = threading.Lock()
        self._survey: tuple[Survey, float] | None = None
        self._results: dict[str, Experiment] = {}
        self._counting: tuple[Future[None], float, list[Experiment]] | None = None

    def survey(self) -> Survey:
        """Of the serving run, and at most two seconds behind the events."""
        with self._lock:
            view = self._mirror.view
            if self._survey:
                old, made = self._survey[0].view, self._survey[1]
                current = old.site.version == view.site.version or time.monotonic() - made < _SURVEY_SECONDS
                if current and old.clusters is view.clusters and old.space is view.space:
                    return self._survey[0]
            self._survey = self._surveyed(view), time.monotonic()
            return self._survey[0]

    def _surveyed(self, view: View) -> Survey:
        space = view.space
        with self._database.read() as transaction:
            tallies = glimpses.tallies(transaction, EVENTS)
            active = sorted(tallies)
            ids = [active[at] for at in np.random.default_rng(0).permutation(len(active))[:READERS]]
            if len(ids) < READERS:
                ids += readers.vectors_after(
                    transaction, space.id, space.dimension, "", READERS - len(ids)
                ).ids
            found = readers.vectors_of(transaction, space.id, space.dimension, list(set(ids)))
        positions = np.full(len(found.ids), -1)
        if view.clusters and found.ids:
            outliers = view.clusters.outliers(found.vectors, found.clicks, found.focus)
            positions = np.where(outliers, -1, view.clusters.nearest(found.vectors))
        counts = np.array([tallies.get(id, _NOTHING) for id in found.ids], np.int64).reshape(-1, 3)
        total = Tally(*map(sum, zip(_NOTHING, *tallies.values(), strict=True)))
        return Survey(view, found.ids, found.vectors, positions, counts, total)

    def lineage(self, count: int) -> list[tuple[Run, Clusters]]:
        """The latest runs that served and had clusters, oldest first."""
        with self._database.read() as transaction:
            served = [run for run in runs.kept(transaction) if run.outcome in ("published", "restored")]
            found = [
                (run, runs.found(transaction, run.id)) for run in reversed(served[:count]) if run.clusters
            ]
        return [(run, Clusters.from_bytes(each.centroids)) for run, each in found if each]

    def successor(self, cluster: int) -> int | None:
        """Who took over from a retired cluster; None for the front page. NotFound if it never was."""
        view = self._mirror.view
        if not 0 < cluster < view.site.next_cluster:
            raise NotFound(f"cluster: there is no cluster {cluster}")
        heir = view.steering.successors.get(cluster)
        return heir if view.clusters and heir in view.clusters.ids.tolist() else None

    def history(self, reader: str, count: int) -> list[tuple[str, str, datetime | None]]:
        with self._database.read() as transaction:
            return glimpses.history(transaction, reader, count)

    def audits(self, count: int) -> list[Audit]:
        with self._database.read() as transaction:
            return glimpses.served_audits(transaction, count)

    def experiments(self) -> list[Experiment]:
        """Newest first. Results take a pass over the events, made aside; until it ends a report is empty."""
        with self._database.read() as transaction:
            listed = sorted(by_name(transaction).values(), key=lambda each: each.started, reverse=True)
        with self._lock:
            last = self._counting
            if (
                not last
                or last[0].done()
                and (last[2] != listed or time.monotonic() - last[1] > _RESULTS_SECONDS)
            ):
                self._counting = Future(), time.monotonic(), listed
                threading.Thread(target=self._count, args=[self._counting[0]], daemon=True).start()
                wait([self._counting[0]], _PATIENCE)
        return [replace(each, report=self._results.get(each.name, each).report) for each in listed]

    def _count(self, done: "Future[None]") -> None:
        try:
            self._results = {each.name: each for each in experiments.results(self._database)}
        finally:
            done.set_result(None)
