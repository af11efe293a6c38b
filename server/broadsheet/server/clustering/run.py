"""One run: from shards of readers to clusters and a report, in at most two passes over the shards."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from sklearn.metrics import silhouette_score

from broadsheet.model.errors import InvalidArgument

from .centroids import exactly, prune, settle
from .clusters import Clusters
from .continuity import follow
from .count import natural_count
from .ensemble import merge, poll
from .geometry import Cells, Floats, Ints, assign, loss, middles, overlap
from .hierarchy import fragments
from .lineage import inherit
from .machines import Machines, connect
from .members import plan
from .outliers import Detector, fit_detector
from .report import Outcome, Report
from .shards import Shard, ShardLoader, draw, lots, lowest

SAMPLE = 65_536
PANEL = 8192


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
    """Cluster every reader."""
    for name, value, least in (("budget", budget, 1), ("clusters", clusters, 1), ("seed", seed, 0)):
        if value is not None and value < least:
            raise InvalidArgument(f"{name} must be at least {least}, not {value}")
    report = Report()
    previous = previous or None
    request = f"exactly {clusters}" if clusters else f"at most {budget}"

    @contextmanager
    def stage(name: str) -> Iterator[None]:
        if progress:
            progress(name)
        start = time.perf_counter()
        yield
        report.seconds[name] = time.perf_counter() - start

    with connect(scheduler) as machines:
        with stage("sample"):
            report.readers, sample = _sample(shards, seed, SAMPLE, machines)
        if not report.readers:
            return Outcome(Clusters.empty(sample.vectors.shape[1]), report)
        with stage("outliers"):
            detector, vectors = _screen(sample, spherical, seed)
        smallest = max(5, len(vectors) // 2000)
        panel = vectors[:PANEL]
        with stage("count"):
            most = max(1, min(budget, len(vectors) // smallest))
            count = (
                clusters
                or natural_count(panel[:4096], most, seed)
                or min(most, max(1, round(len(vectors) ** 0.5 / 2)))
            )
            count = min(count, len(vectors))
        if clusters:
            smallest = max(1, min(smallest, len(vectors) // (4 * count)))
        centroids = middles(vectors, np.zeros(len(vectors), np.int64), spherical)
        if count > 1:
            with stage("members"):
                votes = poll(plan(count, spherical, seed), panel, machines)
            with stage("consensus"):
                merged, report.members = merge(votes, count, seed)
                report.objective = merged.objective
            with stage("centroids"):
                centroids = settle(
                    vectors, middles(panel, merged.labels, spherical), count, smallest, spherical
                )
                if clusters:
                    centroids = exactly(vectors, centroids, count, spherical)
                if previous:
                    centroids = follow(vectors, previous.centroids, centroids, smallest, spherical)
        with stage("assign"):
            k = len(centroids)
            found = Clusters(np.arange(k), centroids, np.zeros(k, np.int64), spherical, detector, request)
            if report.readers == len(sample):
                tallies = [_tally(lambda: sample, found, previous)]
            else:
                tallies = machines.map(_tally, shards, found, previous)
            common = np.sum([table for table, _ in tallies], axis=0)
            report.outliers = sum(flagged for _, flagged in tallies)
            report.readers = int(common.sum()) + report.outliers
        old_ids = previous.ids if previous else np.empty(0, np.int64)
        if previous:
            ids, report.changes = inherit(common, old_ids, next_id)
            report.moved = float(common[old_ids[:, None] != ids].sum() / max(1, common.sum()))
        else:
            ids = next_id + np.argsort(np.argsort(-common[0], kind="stable"))
        order = np.argsort(ids)
        found = replace(found, ids=ids[order], centroids=centroids[order], sizes=common.sum(axis=0)[order])
        report.sizes = found.sizes.tolist()
        labels = found.nearest(panel[:2000])
        if 1 < len(np.unique(labels)) < len(labels):
            report.silhouette = float(silhouette_score(panel[:2000], labels))
    regression = None
    if previous and previous.request == request:
        worse = loss(panel, centroids) - loss(panel, previous.centroids)
        if worse > 0.2 * float(panel.var(axis=0).sum()) + 1e-6:
            regression = "The new clusters fit the readers much worse than the serving ones."
    return Outcome(found, report, regression)


def _sample(shards: Sequence[ShardLoader], seed: int, size: int, machines: Machines) -> tuple[int, Shard]:
    readers, cutoff, parts = 0, 2**64 - 1, [Shard.of(np.empty((0, 0), np.float32))]
    for at in range(0, len(shards), machines.width):
        for count, part in machines.map(draw, shards[at : at + machines.width], seed, cutoff):
            readers += count
            parts.append(part)
        if sum(map(len, parts)) > 1.5 * size:
            parts = [lowest(parts, seed, size)]
            cutoff = int(lots(parts[0].keys[-1:], seed)[0])
    return readers, lowest(parts, seed, size)


def _screen(sample: Shard, spherical: bool, seed: int) -> tuple[Detector, Floats]:
    distances: Floats = np.zeros(len(sample))
    if not spherical:
        rows = sample.vectors[:4096]
        pilot = prune(rows, middles(rows, fragments(rows, 64, seed)), 5)
        distances = Cells(pilot).nearest(sample.vectors)[1]
    detector = fit_detector(sample, distances, spherical)
    flagged = detector.flags(distances, sample.clicks, sample.focus)
    return detector, sample.vectors[~flagged] if flagged.any() else sample.vectors


def _tally(load: ShardLoader, found: Clusters, previous: Clusters | None) -> tuple[Ints, int]:
    shard = load().checked()
    shape = (len(previous) if previous else 1, len(found))
    if not len(shard):
        return np.zeros(shape, np.int64), 0
    ordinary = ~found.outliers(shard.vectors, shard.clicks, shard.focus)
    after = assign(shard.vectors, found.centroids)
    before = previous.nearest(shard.vectors) if previous else np.zeros_like(after)
    return overlap(before[ordinary], after[ordinary], shape), int((~ordinary).sum())
