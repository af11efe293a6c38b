"""The audit: a live index's answers, held against FAISS flat search."""

import time
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from . import segments
from .arrays import Longs, Mask
from .checks import check_whole
from .flat import Work
from .lsh import LSH
from .reference import faiss_nearest, faiss_seconds, true_distances
from .rows import Picked
from .segments import Segment, Selection, stored
from .settings import IndexSettings

FILTER_SHARES = (0.5, 0.2, 0.02)  # of the rows, for the audit's own filters
TIE = 1e-6  # distances within this share of each other are equal
Z = 1.96


class Audited(Protocol):
    """What the audit reads of a `LiveIndex`."""

    segments: tuple[Segment, ...]
    settings: IndexSettings


@dataclass(frozen=True)
class AuditResult:
    kind: str
    metric: str
    mode: str
    size: int  # vectors searched
    queries: int  # asked without a filter of the audit's own; as many again are asked with one
    k: int
    recall: float  # the share of answers that are as near as the true k-th
    recall_low: float  # its 95% confidence interval
    recall_high: float
    target: float
    passed: bool  # recall and filtered_recall both reach the target
    candidates: float  # rows examined for a query, on average
    latency_ms: float  # the median for a single query
    faiss_latency_ms: float
    speedup: float
    filtered_recall: float
    filtered_recall_high: float = 1.0

    @property
    def failing(self) -> bool:
        """Whether recall is below the target beyond sampling error, with or without filters."""
        return min(self.recall_high, self.filtered_recall_high) < self.target


@dataclass
class _Trial:
    """Stored vectors put as queries to one snapshot of an index. A query's own row is not an answer."""

    snapshot: tuple[Segment, ...]
    k: int
    alpha: float
    recalls: list[float] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    work: Work = field(default_factory=Work)

    def ask(self, handles: Longs, vectors: Picked, asked: Longs, among: Selection | None) -> None:
        """`handles` and `vectors` are of all the rows that `among` admits, and `asked` indexes them."""
        k = min(self.k, len(handles) - 1)
        if k < 1 or not len(asked):
            return
        queries = [vectors[row : row + 1] for row in asked]
        answers = []
        for query in queries:
            start = time.perf_counter()
            try:
                answers += segments.search(self.snapshot, query, k + 1, among, self.alpha, self.work)
            except IndexError:  # a damaged index can name rows that do not exist
                answers.append((np.empty(0), np.empty(0, np.int64)))
            self.seconds.append(time.perf_counter() - start)
        metric = self.snapshot[0].index.metric
        # FAISS ranks in float32, so take more than k from it and settle their order in float64.
        references = faiss_nearest(metric, vectors, asked, 2 * k + 1)
        row_of = np.full(max(int(s.handles.max(initial=0)) for s in self.snapshot) + 1, -1)
        row_of[handles] = np.arange(len(handles))
        for row, query, (_, answer), reference in zip(asked, queries, answers, references, strict=True):
            found = row_of[answer[answer != handles[row]][:k]]
            ours = np.sort(true_distances(metric, query, vectors[np.unique(found[found >= 0])]))
            truth = np.sort(true_distances(metric, query, vectors[reference[reference != row]]))[:k]
            self.recalls.append(self._recall(ours, np.append(truth, np.full(k - len(truth), np.inf))))

    def _recall(self, ours: np.ndarray, truth: np.ndarray) -> float:
        """With alpha, the share of ranks that keep its promise. Otherwise the overlap, allowing for ties."""
        limits = truth * self.alpha * (1 + np.copysign(TIE, truth))
        if self.alpha > 1:
            return float(np.sum(ours <= limits[: len(ours)])) / len(truth)
        # A copy of the k-th answer cannot stand in for a nearer one that was missed.
        edge = truth[-1] * (1 - np.copysign(TIE, truth[-1]))
        nearer = int(np.sum(ours < edge))
        tied = min(int(np.sum(ours <= limits[-1])) - nearer, int(np.sum(truth >= edge)))
        return (nearer + tied) / len(truth)

    def interval(self) -> tuple[float, float, float]:
        """Recall and Wilson's interval. One query's misses come together, so it counts as fewer than k."""
        if not self.recalls:
            return 1.0, 1.0, 1.0
        mean, variance = float(np.mean(self.recalls)), float(np.var(self.recalls))
        n = len(self.recalls) * (min(mean * (1 - mean) / variance, self.k) if variance > 1e-12 else 1)
        centre = (mean + Z * Z / (2 * n)) / (1 + Z * Z / n)
        reach = Z * float(np.sqrt(mean * (1 - mean) / n + Z * Z / (4 * n * n))) / (1 + Z * Z / n)
        return mean, min(max(centre - reach, 0.0), mean), max(min(centre + reach, 1.0), mean)


def audit(
    index: Audited, *, queries: int = 200, k: int = 10, seed: int = 0, among: Selection | None = None
) -> AuditResult:
    """Measure the recall and speed of `index` within `among`, while it goes on serving.

    The queries are stored vectors that LSH's tuning did not ask. An index with fewer than two vectors has
    nothing to miss, and passes with no queries.
    """
    queries, k = check_whole(queries, "queries", 1), check_whole(k, "k", 1)
    random = np.random.default_rng(check_whole(seed, "seed", 0))
    snapshot = index.segments
    main = snapshot[0].index
    handles, vectors, _ = stored(snapshot, among)
    tuned = snapshot[0].handles[main.tuned_on] if isinstance(main, LSH) else handles[:0]
    unseen = ~np.isin(handles, tuned)

    def draw(fresh: Mask, count: int) -> Longs:
        return random.permutation(np.flatnonzero(fresh))[:count]

    alpha = index.settings.alpha if main.kind == "kdtree" else 1.0
    plain, filtered = _Trial(snapshot, k, alpha), _Trial(snapshot, k, alpha)
    plain.ask(handles, vectors, chosen := draw(unseen, queries), among)
    for share in FILTER_SHARES:
        kept = np.flatnonzero(random.random(len(handles)) < share)
        mask = np.zeros(handles.max(initial=0) + 1, np.bool_)
        mask[handles[kept]] = True
        some = draw(unseen[kept], -(-queries // len(FILTER_SHARES)))
        filtered.ask(handles[kept], vectors.only(kept), some, Selection(mask))

    asked = len(plain.recalls)
    recall, low, high = plain.interval()
    filtered_recall, _, filtered_high = filtered.interval()
    target = index.settings.recall if isinstance(main, LSH) else 1.0
    reference = faiss_seconds(main.metric, vectors, chosen, k + 1) if asked else []
    ours, theirs = (1e3 * float(np.median(seconds or [0])) for seconds in (plain.seconds, reference))
    mode = main.mode
    if isinstance(main, LSH) and main.tables and plain.work.scans:
        mode += f", and scanned all codes for {plain.work.scans} of {asked} queries"
    return AuditResult(
        kind=main.kind,
        metric=main.metric.name,
        mode=mode,
        size=len(handles),
        queries=asked,
        k=k,
        recall=recall,
        recall_low=low,
        recall_high=high,
        target=target,
        passed=min(recall, filtered_recall) >= target,
        candidates=plain.work.candidates / max(asked, 1),
        latency_ms=ours,
        faiss_latency_ms=theirs,
        speedup=theirs / ours if ours else 1.0,
        filtered_recall=filtered_recall,
        filtered_recall_high=filtered_high,
    )
