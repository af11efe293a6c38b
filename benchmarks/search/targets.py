"""The speed targets. Each function yields rows of the table; `curves` feeds the plot."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import cKDTree

from benchmarks.search import contenders, workloads
from benchmarks.search.contenders import FAISS_FLAT, FLAT, HNSW, IVF, SCANNING, TUNED
from benchmarks.search.timing import measure, race
from benchmarks.search.workloads import K
from broadsheet.server.index import LSH, Flat, KDTree, Work
from broadsheet.server.index.subset import Subset

WAYS = {"single": "one a call", "batched": "batched"}
RECALL = 0.97
#: For the plot: what the peers are set to reach, and what LSH is asked for, which it exceeds.
RECALLS, ASKED = (0.85, 0.93, 0.97, 0.99), (0.7, 0.85, 0.94, 0.98)


@dataclass
class Row:
    work: str
    ours: str
    peer: str
    ratio: float  # above 1, we win, unless `at_most`
    target: float | None = None
    at_most: bool = False

    @property
    def met(self):
        return self.target is None or (
            self.ratio <= self.target if self.at_most else self.ratio >= self.target
        )


def fastest(measured, families, way, recall=0.0):
    """The fastest setting of any of the `families` that reaches `recall`, or else the one nearest to it."""
    settings = [c for c in measured if c.family in families]
    return max(settings, key=lambda c: (min(c.recall, recall), getattr(c, way)))


def versus(work, measured, ours, peers, recall=0.0, target=None):
    for way, label in WAYS.items():
        mine, peer = (fastest(measured, families, way, recall) for families in ([ours], peers))
        told = [f"{getattr(c, way):,.0f}/s" + (f" at {c.recall:.3f}" if recall else "") for c in (mine, peer)]
        ratio = getattr(mine, way) / getattr(peer, way) if mine.recall >= recall else 0
        name = f"{peer.family} ({peer.setting})" if peer.setting else peer.family
        yield Row(f"{work}, {label}", told[0], f"{name} {told[1]}", ratio, target)


def building(work, seconds, peer, target=None):
    """No row if the peer was kept from another run, when the machine may have been another."""
    if peer.build_seconds is not None:
        told = f"{peer.family} ({peer.setting.rpartition(',')[0]}) {peer.build_seconds:.1f} s"
        yield Row(f"{work}, build", f"{seconds:.2f} s", told, peer.build_seconds / seconds, target)


def kdtree(dimension):
    """Each peer's build is timed with the very options that make its queries fastest."""
    workload = workloads.gaussian(dimension, queries=10_000 if dimension < 6 else 1000)
    vectors, queries = workload.vectors, workload.queries
    kinds = {"SciPy": partial(cKDTree, balanced_tree=False), "pykdtree": PyKDTree}
    builds = {(name, n): partial(kind, vectors, n) for name, kind in kinds.items() for n in (16, 32, 64)}
    tree, peers = KDTree(vectors), {options: build() for options, build in builds.items()}
    np.testing.assert_allclose(tree.search(queries, K)[0], peers["SciPy", 16].query(queries, K)[0], rtol=1e-6)
    runs = [partial(tree.search, queries, K), *(partial(peer.query, queries, K) for peer in peers.values())]
    ours, *theirs = len(queries) / np.array(race(*runs, rounds=3))
    rates = dict(zip(peers, theirs, strict=True))
    best = [max((options for options in peers if options[0] == name), key=rates.get) for name in kinds]
    built, *theirs = race(lambda: KDTree(vectors), *(builds[options] for options in best))
    work = f"KD-tree, 500,000 × {dimension}"
    for (name, leaves), seconds in zip(best, theirs, strict=True):
        peer, rate = f"{name} (leaves of {leaves})", rates[name, leaves]
        yield Row(f"{work}, batched", f"{ours:,.0f}/s", f"{peer} {rate:,.0f}/s", ours / rate, 2.5)
        target = 1 if name == "SciPy" else None
        yield Row(f"{work}, build", f"{built:.3f} s", f"{peer} {seconds:.3f} s", seconds / built, target)


def at_target(workload, peers):
    """Every index, at the cheapest setting that reaches the target recall."""
    ours = [contenders.lsh_reaching(workload, RECALL, family) for family in (TUNED, SCANNING)]
    return measure(workload, [*contenders.flats(workload), *ours, *(p.reaching(RECALL) for p in peers)], 5)


def curves(workload, peers, measured):
    """For the plot: each family's fastest build at the target, over a range of recalls."""
    best = [fastest(measured, [family], "single", RECALL).setting for family in (HNSW, IVF)]
    chosen = [peer for peer in peers if any(setting.startswith(f"{peer.name},") for setting in best)]
    ours = [contenders.lsh(workload, asked, family) for family in contenders.LSH_OPTIONS for asked in ASKED]
    theirs = [peer.reaching(recall) for peer in chosen for recall in RECALLS]
    return measure(workload, [*contenders.flats(workload), *ours, *theirs], 2)


def real(workload, measured):
    name, mind = workload.name, workload.name == "MIND"
    yield from versus(f"Flat, {name}", measured, FLAT, [FAISS_FLAT], target=1)
    for peer in HNSW, IVF:
        yield from versus(f"LSH, {name}", measured, TUNED, [peer], RECALL, 1.5 if mind else 1)
    yield from versus(f"{SCANNING}, {name}", measured, SCANNING, [HNSW, IVF], RECALL)
    if mind:
        (seconds,) = race(lambda: LSH(workload.vectors, workload.metric, RECALL), rounds=3)
        yield from building("LSH with tuning, MIND", seconds, fastest(measured, [HNSW], "single", RECALL), 20)


def dot(workload):
    """The dot product, once the vectors are given lengths that vary by a tenth."""
    lengths = np.random.default_rng(0).lognormal(0, 0.1, (len(workload.vectors), 1)).astype(np.float32)
    scaled = workloads.Workload(workload.name, "dot", workload.vectors * lengths, workload.queries)
    measured = measure(scaled, [*contenders.flats(scaled), contenders.lsh_reaching(scaled, RECALL)], 2)
    yield from versus(f"Flat, {workload.name}, `dot`", measured, FLAT, [FAISS_FLAT], target=1)
    yield from versus(f"LSH, {workload.name}, `dot`", measured, TUNED, [FAISS_FLAT], RECALL)


def rare_filter(workload):
    """A filter that matches 1%, against a flat index that holds nothing but its matches."""
    mask = np.random.default_rng(0).random(len(workload.vectors)) < 0.01
    index, subset = LSH(workload.vectors, workload.metric), Subset(mask)
    matches, queries = Flat(workload.vectors[mask], workload.metric), workload.queries[:, None]
    ours, theirs = len(queries) / np.array(
        race(
            lambda: [index.among(subset, query, K, 1.0, Work()) for query in queries],
            lambda: [matches.among(matches.everything, query, K, 1.0, Work()) for query in queries],
        )
    )
    work = f"LSH with a 1% filter, {workload.name}, one a call"
    yield Row(work, f"{ours:,.0f}/s", f"our flat index of the matches {theirs:,.0f}/s", ours / theirs)


def million(reuse):
    large, small = workloads.clustered(1_000_000), workloads.clustered(100_000)
    tuned, tenth = contenders.lsh(large, 0.95), contenders.lsh(small, 0.95)
    (lists,) = contenders.ivf(large, reuse, [4])
    peers = [contenders.contender(FAISS_FLAT, "", large.flat), lists.reaching(0.95)]
    measured = measure(large, [tuned, *peers], rounds=2)
    work = "LSH, 1,000,000 clustered"
    single, batched = versus(work, measured, TUNED, [FAISS_FLAT], 0.95)
    single.target = 50
    yield from (single, batched)
    yield from versus(work, measured, TUNED, [IVF], 0.95)
    yield from building(work, tuned.build_seconds, peers[1])

    pairs = (tuned, large.queries), (tenth, small.queries)
    recall = small.recall(tenth.search(small.queries))
    for label, run in {
        "one a call": lambda c, queries: [c.search(query) for query in queries[:, None]],
        "batched": lambda c, queries: c.search(queries),
    }.items():
        slow, fast = np.multiply(
            race(*(lambda p=p, run=run: run(*p) for p in pairs), rounds=9), 1e6 / len(large.queries)
        )
        work = f"LSH query time, 1,000,000 against 100,000, {label}"
        yield Row(
            work, f"{slow:.0f} µs", f"itself {fast:.0f} µs at {recall:.3f}", slow / fast, 4, at_most=True
        )
    for size, index in ("1,000,000", tuned), ("100,000", tenth):
        yield Row(
            f"LSH memory, {size} clustered",
            "vectors included",
            "the vectors",
            index.memory,
            1.5,
            at_most=True,
        )
