"""The speed targets. Each function yields rows of the table; `curves` also feeds the plot."""

from dataclasses import dataclass

import numpy as np
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import cKDTree

from benchmarks.search import contenders, workloads
from benchmarks.search.contenders import FAISS_FLAT, FLAT, HNSW, IVF, PROBING, SCANNING
from benchmarks.search.timing import measure, race
from benchmarks.search.workloads import K
from broadsheet.server.index import LSH, Flat, KDTree, Work
from broadsheet.server.index.subset import Subset

WAYS = {"single": "one a call", "batched": "batched"}
RECALLS = (0.7, 0.85, 0.92, 0.95, 0.97, 0.99)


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


def fastest(measured, family, way, recall=0.0):
    """The fastest setting that reaches `recall`, or else the one that comes nearest."""
    settings = [c for c in measured if c.family == family]
    return max(settings, key=lambda c: (min(c.recall, recall), getattr(c, way)))


def versus(work, measured, ours, peer, recall=0.0, target=None):
    for way, label in WAYS.items():
        pair = [fastest(measured, family, way, recall) for family in (ours, peer)]
        told = [f"{getattr(c, way):,.0f}/s" + (f" at {c.recall:.3f}" if recall else "") for c in pair]
        ratio = getattr(pair[0], way) / getattr(pair[1], way) if pair[0].recall >= recall else 0
        yield Row(f"{work}, {label}", told[0], f"{peer} {told[1]}", ratio, target)


def kdtree(dimension):
    workload = workloads.gaussian(dimension, queries=10_000 if dimension < 6 else 2000)
    vectors, queries = workload.vectors, workload.queries
    tree = KDTree(vectors)
    peers = {f"SciPy (leaves of {n})": cKDTree(vectors, n, balanced_tree=False) for n in (16, 32, 64)}
    peers |= {f"pykdtree (leaves of {n})": PyKDTree(vectors, n) for n in (16, 32, 64)}
    np.testing.assert_allclose(tree.search(queries, K)[0], cKDTree(vectors).query(queries, K)[0], rtol=1e-6)
    ours, *theirs = len(queries) / np.array(
        race(
            lambda: tree.search(queries, K),
            *(lambda p=p: p.query(queries, K) for p in peers.values()),
            rounds=3,
        )
    )
    best, name = max(zip(theirs, peers, strict=True))
    work = f"KD-tree, 500,000 × {dimension}"
    yield Row(f"{work}, batched", f"{ours:,.0f}/s", f"{name} {best:,.0f}/s", ours / best, 2.5)
    ours, scipy, pykdtree = race(lambda: KDTree(vectors), lambda: cKDTree(vectors), lambda: PyKDTree(vectors))
    yield Row(f"{work}, build", f"{ours:.3f} s", f"SciPy {scipy:.3f} s", scipy / ours, 1)
    yield Row(f"{work}, build", f"{ours:.3f} s", f"pykdtree {pykdtree:.3f} s", pykdtree / ours)


def curves(workload, reuse):
    """Every family, over its range of settings."""
    return measure(
        workload,
        [
            *contenders.flats(workload),
            *(contenders.lsh(workload, recall, tables=0) for recall in RECALLS),
            *(contenders.lsh(workload, recall, tables=32) for recall in RECALLS[:-1]),
            *contenders.hnsw(workload, (10, 16, 24, 32, 48, 64, 80, 96, 112, 128, 192, 256), reuse),
            *contenders.ivf(workload, (4, 8, 16, 32, 64, 128, 256), reuse),
            *contenders.faiss_lsh(workload, (2, 5, 12, 25, 50)),
        ],
    )


def real(workload, measured):
    name, mind = workload.name, workload.name == "MIND"
    yield from versus(f"Flat, {name}", measured, FLAT, FAISS_FLAT, target=1)
    yield from versus(f"LSH scanning codes, {name}", measured, SCANNING, HNSW, 0.97, 1.5 if mind else None)
    yield from versus(f"LSH made to probe bins, {name}", measured, PROBING, HNSW, 0.97)
    if mind:
        (ours,) = race(lambda: LSH(workload.vectors, workload.metric, 0.97), rounds=3)
        theirs = fastest(measured, HNSW, "single").build_seconds
        yield Row(
            "LSH, MIND, build with tuning", f"{ours:.2f} s", f"{HNSW} {theirs:.1f} s", theirs / ours, 20
        )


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
    others = [
        contenders.lsh(large, 0.95, tables=0),
        contenders.theirs(FAISS_FLAT, "", large.flat, 0),
        *contenders.hnsw(large, (64, 128, 256, 384, 512, 768, 1024), reuse),
        *contenders.ivf(large, (1, 2, 3, 4, 6, 8), reuse),
    ]
    measured = measure(large, [tuned, *others], rounds=2)
    work = "LSH probing bins, 1,000,000 clustered"
    single, batched = versus(work, measured, PROBING, FAISS_FLAT, 0.95)
    single.target = 50
    yield from (single, batched)
    for peer in HNSW, IVF:
        yield from versus(work, measured, PROBING, peer, 0.95)
        seconds = fastest(measured, peer, "single").build_seconds
        yield Row(
            f"{work}, build",
            f"{tuned.build_seconds:.1f} s",
            f"{peer} {seconds:.0f} s",
            seconds / tuned.build_seconds,
        )
    yield next(versus("LSH made to scan codes, 1,000,000 clustered", measured, SCANNING, FAISS_FLAT, 0.95))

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
