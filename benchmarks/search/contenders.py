"""Our indexes and FAISS's, each over a range of its speed-for-recall setting."""

import json

import faiss
import numpy as np

from benchmarks import CACHE
from benchmarks.search.timing import Contender, timed
from benchmarks.search.workloads import K
from broadsheet.server.index import LSH, Flat

FLAT, SCANNING, PROBING = "broadsheet flat", "broadsheet LSH, scanning codes", "broadsheet LSH, probing bins"
FAISS_FLAT, HNSW, IVF, FAISS_LSH = "FAISS flat", "FAISS HNSW", "FAISS IVF", "FAISS LSH, re-ranked"


def ours(family, setting, index, seconds):
    return Contender(family, setting, seconds, lambda queries: index.search(queries, K)[1])


def theirs(family, setting, index, seconds, parameters=None):
    return Contender(family, setting, seconds, lambda queries: index.search(queries, K, params=parameters)[1])


def flats(workload):
    return [
        ours(FLAT, "", *timed(Flat, workload.vectors, workload.metric)),
        theirs(FAISS_FLAT, "", workload.flat, 0),
    ]


def lsh(workload, recall, **options):
    index, seconds = timed(LSH, workload.vectors, workload.metric, recall, **options)
    contender = ours(PROBING if index.tables else SCANNING, f"recall={recall}", index, seconds)
    contender.memory = index.nbytes / workload.vectors.nbytes
    return contender


def hnsw(workload, efforts, reuse):
    index, seconds = built(workload, "HNSW16", reuse)
    return [
        theirs(HNSW, f"efSearch={e}", index, seconds, faiss.SearchParametersHNSW(efSearch=e)) for e in efforts
    ]


def ivf(workload, probes, reuse):
    """With 4√n lists, as FAISS's guidelines advise, or as many as it has the points to train."""
    lists = int(min(4 * np.sqrt(len(workload.vectors)), len(workload.vectors) / 39))
    index, seconds = built(workload, f"IVF{lists},Flat", reuse)
    return [theirs(IVF, f"nprobe={p}", index, seconds, faiss.SearchParametersIVF(nprobe=p)) for p in probes]


def faiss_lsh(workload, factors):
    """Rotated 512-bit codes with trained thresholds: the nearest thing to our scan that FAISS has."""
    dimension = workload.vectors.shape[1]
    index = faiss.IndexRefineFlat(faiss.IndexLSH(dimension, 512, True, True))
    _, seconds = timed(lambda: (index.train(workload.vectors), index.add(workload.vectors)))
    return [
        theirs(FAISS_LSH, f"k_factor={f}", index, seconds, faiss.IndexRefineSearchParameters(k_factor=f))
        for f in factors
    ]


def built(workload, recipe, reuse):
    """A FAISS index and its build time. With `reuse`, both may come from an earlier run."""
    path = CACHE / f"search-{workload.name}-{recipe}.faiss"
    note = path.with_suffix(".json")
    if reuse and note.exists():
        return faiss.read_index(str(path)), json.loads(note.read_text())["seconds"]
    index = faiss.index_factory(workload.vectors.shape[1], recipe)
    if recipe.startswith("IVF"):
        index.cp.max_points_per_centroid = 40  # the least that FAISS advises, since training is its slow part
    _, seconds = timed(lambda: (index.train(workload.vectors), index.add(workload.vectors)))
    CACHE.mkdir(parents=True, exist_ok=True)
    faiss.write_index(index, str(path))
    note.write_text(json.dumps({"seconds": seconds}))
    return index, seconds
