"""One run: from shards of readers to clusters and a report."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from broadsheet.model.errors import InvalidArgument

from .centroids import exactly, prune, settle
from .clusters import Clusters
from .continuity import follow
from .count import MOST_GROUPS, natural_count, supported_count
from .ensemble import merge, unanimous, vote
from .geometry import Cells, Floats, Ints, middles, project
from .hierarchy import fragments
from .judging import regression, silhouette
from .lineage import inherit, kinship
from .machines import Machines, connect
from .members import plan
from .outliers import Detector, fit_detector
from .passes import take_sample, tally
from .report import Outcome, Report
from .shards import Shard, ShardLoader

SAMPLE = 65_536  # Readers that the centroids are fitted to.
_VOTERS = 16_384  # Of those, the readers whom every member labels.
_FITTING = 8192  # And the readers that each member draws to fit on.
_EDITING = 32_768  # And those on whom edits to the serving centroids are tried.
_FEW = 100
_SMALLEST = 5
_SPARE_AXES = 4


def cluster_readers(
    shards: Sequence[ShardLoader],
    *,
    spherical: bool,
    budget: int = 64,
    clusters: int | None = None,
    previous: Clusters | None = None,
    next_id: int = 1,
    seed: int = 0,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
) -> Outcome:
    """Cluster every reader. The result depends on the readers and the seed, not on shards or machines.

    Args:
        shards: each is loaded twice, or once if all the readers fit in the sample.
        spherical: the vectors have length 1 and go by angle; otherwise they go by Euclidean distance.
        budget: the most clusters to choose.
        clusters: exactly this many instead, whatever the budget, unless fewer readers are distinct.
        previous: the serving clusters, in the same space. Their ids and borders are kept where they can be.
        next_id: the first id for a new cluster.
        seed: draws the sample and the members.
        scheduler: the address of a Dask scheduler whose workers load the shards and fit the members.
        progress: called with the name of each stage as it starts.
    """
    for name, value, least in (("budget", budget, 1), ("clusters", clusters, 1), ("seed", seed, 0)):
        if value is not None and value < least:
            raise InvalidArgument(f"{name} must be at least {least}, not {value}")
    with connect(scheduler) as machines:
        return _Run(machines, spherical, budget, clusters, previous or None, seed, progress).over(
            shards, next_id
        )


@dataclass
class _Run:
    machines: Machines
    spherical: bool
    budget: int
    fixed: int | None
    previous: Clusters | None
    seed: int
    progress: Callable[[str], None] | None
    report: Report = field(default_factory=Report)

    @property
    def request(self) -> str:
        return f"exactly {self.fixed}" if self.fixed else f"at most {self.budget}"

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        if self.progress:
            self.progress(name)
        start = time.perf_counter()
        yield
        self.report.seconds[name] = time.perf_counter() - start

    def over(self, shards: Sequence[ShardLoader], next_id: int) -> Outcome:
        with self.stage("sample"):
            readers, sample = take_sample(shards, SAMPLE, self.seed, self.machines)
        dimension = sample.vectors.shape[1]
        if not readers:
            self.report.notes.append("There are no readers to cluster.")
            self.name(Clusters.empty(), np.zeros((len(self.previous or ()), 0), np.int64), next_id)
            return Outcome(Clusters.empty(dimension), self.report)
        if self.previous and self.previous.centroids.shape[1] != dimension:
            raise InvalidArgument(
                f"the previous clusters have {self.previous.centroids.shape[1]} dimensions "
                f"and the readers {dimension}: move them to the new space first"
            )
        with self.stage("outliers"):
            detector, ordinary = self.screen(sample)
        vectors, marks = ordinary.vectors, ordinary.marks()
        centroids = self.fit(vectors, marks)
        with self.stage("assign"):
            numbers = np.arange(len(centroids))
            found = Clusters(
                numbers,
                centroids,
                0 * numbers,
                self.spherical,
                detector,
                self.request,
                marks[:_VOTERS].copy(),
            )
            if readers == len(sample):
                tallies = [tally(lambda: sample, found, self.previous)]
            else:
                tallies = self.machines.map(tally, shards, found, self.previous)
            common = sum((table for table, _ in tallies[1:]), tallies[0][0])
            self.report.outliers = sum(flagged for _, flagged in tallies)
            self.report.readers = int(common.sum()) + self.report.outliers
            found = self.name(found, common, next_id)
        with self.stage("judge"):
            self.report.silhouette = silhouette(found, vectors)
            return Outcome(found, self.report, regression(self.previous, found, vectors[:_VOTERS]))

    def screen(self, sample: Shard) -> tuple[Detector, Shard]:
        """The outlier detector, and the sampled readers whom it passes."""
        distances: Floats = np.zeros(len(sample))
        if not self.spherical:
            # Rough clusters, so that a far group that is large enough to be a taste is not flagged.
            rows = sample.vectors[:_FITTING]
            # One wild row would take all of float32's digits from the others, so it is drawn in for this.
            offsets = rows - np.median(rows, axis=0)
            reach = 100 * float(np.quantile(np.abs(offsets).max(axis=1), 0.9, method="lower")) or np.inf
            pieces = fragments(
                offsets.clip(-reach, reach), min(64, max(1, len(rows) // (2 * _SMALLEST))), self.seed
            )
            rough = middles(rows, pieces)[np.bincount(pieces) >= min(_SMALLEST, len(rows))]
            distances = Cells(rough).nearest(sample.vectors)[1]
        detector = fit_detector(sample, distances, self.spherical)
        flagged = detector.flags(distances, sample.clicks, sample.focus)
        return detector, sample[~flagged] if flagged.any() and not flagged.all() else sample

    def fit(self, vectors: Floats, marks: Ints) -> Floats:
        """The centroids to serve, from the sample's ordinary readers."""
        readers, dimension = vectors.shape
        # A tenth of an even share of the readers, were all the clusters allowed in use.
        smallest = max(_SMALLEST, readers // (10 * (self.fixed or self.budget)))
        few = readers <= max(_FEW, dimension)
        if self.fixed:
            most = min(self.fixed, readers)
            smallest = max(1, min(smallest, readers // (2 * most)))
        else:
            most = max(1, min(self.budget, readers // (smallest * (2 if few else 1))))
        with self.stage("count"):
            axes = project(
                vectors, max(most, min(most + most // 4, MOST_GROUPS)) + _SPARE_AXES, self.spherical
            )
            count, separate = (most, False) if self.fixed else self.choose(axes, most, smallest)
        axes = np.ascontiguousarray(axes[:, : count + _SPARE_AXES])
        if few and not self.fixed:
            self.report.notes.append(
                f"Small data: {readers} readers in {dimension} dimensions, so the run looked for at most "
                f"{most} clusters, in {axes.shape[1]} dimensions."
            )

        labels = self.agree(axes, count) if count > 1 else np.zeros(readers, np.int64)
        with self.stage("centroids"):
            centroids = middles(vectors[: len(labels)], labels, self.spherical)
            centroids = settle(vectors, centroids, count, smallest, self.spherical)
            if not separate:
                centroids = self.carry_on(vectors, marks, centroids, smallest)
            if self.fixed:
                centroids = exactly(vectors, prune(vectors, centroids, 1), count, self.spherical)
        if self.fixed and len(centroids) < self.fixed:
            self.report.notes.append(
                f"{self.fixed} clusters were asked for, but only {len(centroids)} readers are distinct."
            )
        return centroids

    def choose(self, axes: Floats, most: int, smallest: int) -> tuple[int, bool]:
        """How many clusters to make, and whether that is a number of separate groups."""
        if most == 1:
            return 1, False
        rows = axes[:_FITTING]
        incumbent = len(self.previous) if self.previous else None
        groups = natural_count(rows, most, max(1, smallest * len(rows) // len(axes)), self.seed, incumbent)
        if groups:
            self.report.notes.append(f"The readers fall into {groups} separate groups.")
            return min(groups, most), groups <= most
        self.report.notes.append(
            "The readers form no separate groups, so their number sets that of the clusters."
        )
        return min(supported_count(len(axes)), most), False

    def agree(self, axes: Floats, count: int) -> Ints:
        """The ensemble's consensus on the first rows."""
        rows = max(_FITTING, 16 * count)
        # More members give a steadier consensus. Their cost grows as rows × clusters × axes.
        size = int(np.clip(2**26 * 8 // (min(rows, len(axes)) * count * axes.shape[1]), 16, 32))
        members = plan(size if len(axes) > 1000 else 12, count, rows, self.spherical, self.seed)
        with self.stage("members"):
            votes = self.machines.map(vote, members[:4], axes, _VOTERS)
            if not unanimous(votes):
                votes += self.machines.map(vote, members[4:], axes, _VOTERS)
        with self.stage("consensus"):
            merged, self.report.members = merge(votes, count, self.seed)
        self.report.objective = merged.objective
        if failed := sum(each.error is not None for each in votes):
            self.report.notes.append(f"{failed} of {len(votes)} members failed and were dropped.")
        return merged.labels

    def carry_on(self, vectors: Floats, marks: Ints, fresh: Floats, smallest: int) -> Floats:
        """The serving centroids, improved, unless the fresh ones should replace them."""
        old = self.previous
        if not old or old.spherical != self.spherical:
            return fresh
        if len(old) > (self.fixed or self.budget) or (old.request != self.request and len(old) != len(fresh)):
            return fresh
        # Half the usual least size, so that a cluster on the limit does not die and return by turns.
        least = max(min(smallest, _SMALLEST), smallest * min(_EDITING, len(marks)) // (2 * len(marks)))
        vectors, marks = vectors[:_EDITING], marks[:_EDITING]
        idle = np.isin(marks, old.marks)
        if idle.sum() < min(_FEW, len(marks) / 10):  # Too few to measure by, so everybody stands in.
            idle[:] = True
        kept = follow(vectors, idle, old.centroids, fresh, self.fixed or self.budget, least, self.spherical)
        if kept is None:
            self.report.notes.append(
                "The previous clusters no longer suit the readers, and were drawn afresh."
            )
        return fresh if kept is None else kept

    def name(self, found: Clusters, common: Ints, next_id: int) -> Clusters:
        """The clusters with their lasting ids and their sizes, in order of id."""
        sizes = common.sum(axis=0)
        if self.previous:
            akin = kinship(self.previous.centroids, found.centroids)
            ids, self.report.changes = inherit(common, akin, self.previous.ids, next_id)
            self.report.moved = float(common[self.previous.ids[:, None] != ids].sum() / max(1, sizes.sum()))
        else:
            ids = next_id + np.argsort(np.argsort(-sizes, kind="stable"))
        order = np.argsort(ids)
        self.report.sizes = sizes[order].tolist()
        return replace(found, ids=ids[order], centroids=found.centroids[order], sizes=sizes[order])
