"""Our indexes and FAISS's, each at the cheapest setting that reaches a recall."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import partial

import faiss
import numpy as np

from benchmarks import CACHE
from benchmarks.search.timing import Contender, timed
from benchmarks.search.workloads import K, Workload
from broadsheet.server.index import LSH, Flat

FLAT, TUNED = "broadsheet flat", "broadsheet LSH"
SCANNING, TABLES = "LSH made to scan codes", "LSH made to use tables"
FAISS_FLAT, HNSW, IVF = "FAISS flat", "FAISS HNSW", "FAISS IVF"
LSH_OPTIONS = {TUNED: {}, SCANNING: {"tables": 0}, TABLES: {"tables": 32}}

#: M and efConstruction. FAISS's default efConstruction of 40 builds a graph that is far slower to search.
GRAPHS = ((16, 100), (16, 200), (32, 200))
LISTS = (1, 2, 4)  # times √n
#: LSH finds more than it is asked for, so it too is turned down until it just reaches the recall.
MISSES = 0.5 * 0.9 ** np.arange(45)


def contender(family, setting, index, seconds=None):
    return Contender(family, setting, seconds, lambda queries: index.search(queries, K)[1])


def flats(workload):
    return [
        contender(FLAT, "", *timed(Flat, workload.vectors, workload.metric)),
        contender(FAISS_FLAT, "", workload.flat),
    ]


def lsh(workload, recall, family=TUNED):
    """Asked for `recall`, as a user would."""
    index, seconds = timed(LSH, workload.vectors, workload.metric, recall, **LSH_OPTIONS[family])
    made = contender(family, f"recall={recall:.3f}", index, seconds)
    made.memory = index.nbytes / workload.vectors.nbytes
    return made


def cheapest(workload, make, settings, recall):
    """What `make` gives for the first of the `settings` that reaches `recall`, or else for the last."""

    def reaches(setting):
        return workload.recall(make(setting).search(workload.queries)) >= recall

    high = 1
    while high < len(settings) - 1 and not reaches(settings[high]):  # from below, where trials are quick
        high *= 2
    return make(settings[bisect_left(settings, True, high // 2, min(high, len(settings) - 1), key=reaches)])


def lsh_reaching(workload, recall, family=TUNED):
    asked = 1 - MISSES[4 * (1 - recall) > MISSES]
    return cheapest(workload, partial(lsh, workload, family=family), asked.tolist(), recall)


@dataclass
class Peer:
    """A FAISS index whose search setting is still open."""

    family: str
    name: str
    index: faiss.Index
    seconds: float | None  # to build it; None if it was kept from another run
    workload: Workload

    def reaching(self, recall):
        option, least = ("efSearch", K) if self.family == HNSW else ("nprobe", 1)
        index = faiss.clone_index(self.index)

        def make(effort):
            faiss.ParameterSpace().set_index_parameter(index, option, effort)
            return contender(self.family, f"{self.name}, {option} {effort}", index, self.seconds)

        return cheapest(self.workload, make, range(least, 1025), recall)


def hnsw(workload, reuse):
    def make(links, effort):
        index = faiss.IndexHNSWFlat(workload.vectors.shape[1], links)
        index.hnsw.efConstruction = effort
        return _built(workload, HNSW, f"M {links}, efConstruction {effort}", index, reuse)

    return [make(*graph) for graph in GRAPHS]


def ivf(workload, reuse, multiples=LISTS):
    """No more lists than FAISS has the points to train."""
    size, dimension = workload.vectors.shape

    def make(lists):
        index = faiss.index_factory(dimension, f"IVF{lists},Flat")
        index.cp.max_points_per_centroid = 40  # the least that FAISS advises, since training is its slow part
        return _built(workload, IVF, f"{lists} lists", index, reuse)

    return [make(lists) for lists in sorted({int(min(m * np.sqrt(size), size / 39)) for m in multiples})]


def _built(workload, family, name, index, reuse):
    path = CACHE / f"search {workload.name} {name}.faiss"
    if reuse and path.exists():
        return Peer(family, name, faiss.read_index(str(path)), None, workload)
    _, seconds = timed(lambda: (index.train(workload.vectors), index.add(workload.vectors)))
    CACHE.mkdir(parents=True, exist_ok=True)
    faiss.write_index(index, str(path))
    return Peer(family, name, index, seconds, workload)
