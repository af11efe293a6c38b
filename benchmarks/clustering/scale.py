"""Time and memory for 128 dimensions and 64 clusters.

python -m benchmarks.clustering.scale [separate] [mixed]

Each figure is the CPU time of a process of its own, on one thread. The run reads its shards from
files, and its time includes that; k-means is timed with all the vectors already in memory.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from broadsheet.server.clustering import Shard, cluster_readers
from harness.planted import unit

SHARD, DIMENSION, CLUSTERS = 20_000, 128, 64


def write(folder, readers, separate):
    """Shards of 64 separate tastes, or of readers who each mix a few of 200 topics."""
    random = np.random.default_rng(0)
    topics = unit(random.normal(size=(CLUSTERS if separate else 200, DIMENSION)))
    odds = np.arange(1.0, len(topics) + 1) ** (0 if separate else -1)
    for at in range(readers // SHARD):
        chosen = topics[random.choice(len(topics), (1 if separate else 4, SHARD), p=odds / odds.sum())]
        np.save(
            folder / f"{at}.npy",
            unit(unit(chosen.sum(axis=0)) + 0.05 * random.normal(size=(SHARD, DIMENSION))),
        )


def load(folder, at):
    return Shard.of(np.load(folder / f"{at}.npy"), at * SHARD)


def ensemble(folder, readers, **options):
    shards = [partial(load, folder, at) for at in range(readers // SHARD)]
    start = time.process_time()
    report = cluster_readers(shards, spherical=True, **options).report
    stages = ", ".join(f"{name} {seconds:.1f}" for name, seconds in report.seconds.items())
    return time.process_time() - start, f"K = {len(report.sizes)}, {len(report.members)} members; {stages}"


def k_means(folder, readers):
    vectors = np.concatenate([load(folder, at).vectors for at in range(readers // SHARD)])
    start = time.process_time()
    model = KMeans(CLUSTERS, n_init=1, random_state=0).fit(vectors)
    return time.process_time() - start, f"{model.n_iter_} iterations"


def measured(job):
    with threadpool_limits(1):
        return *job(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(kinds):
    for separate in (kind == "separate" for kind in kinds):
        print("64 separate tastes" if separate else "Mixed tastes")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write(folder, 1_000_000, separate)
            jobs = {
                "KMeans(n_init=1), 1,000,000": partial(k_means, folder, 1_000_000),
                "K given, 1,000,000": partial(ensemble, folder, 1_000_000, clusters=CLUSTERS),
                "K given, 100,000": partial(ensemble, folder, 100_000, clusters=CLUSTERS),
                "K chosen, 1,000,000": partial(ensemble, folder, 1_000_000),
            }
            peer = None
            for label, job in jobs.items():
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    seconds, detail, megabytes = process.submit(measured, job).result()
                peer = peer or seconds
                print(
                    f"  {label:28} {seconds:6.1f} s {seconds / peer:5.2f} × {megabytes:5.0f} MB  {detail}",
                    flush=True,
                )


if __name__ == "__main__":
    main(sys.argv[1:] or ["separate", "mixed"])
