"""CPU time of `cluster_readers` on real readers, beside release 0.1's.

python -m benchmarks.clustering.cost [mind] [small] [globo]

`small` is 3% of Globo's readers. Each run has a process of its own, one thread, and its shards in files. Its
imports are counted apart, after those that any worker has already made.
"""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks import release
from broadsheet.server import clustering
from harness.readers import globo, mind

LEAST_RATIO = 5
SHARD = 20_000
SITES = {"mind": mind, "small": lambda: globo(share=0.03), "globo": globo}


def load(path):
    return clustering.Shard(*(np.load(f"{path}.{column}.npy") for column in range(4)))


def save(readers, folder):
    for at in range(0, len(readers), SHARD):
        for column, values in enumerate(vars(readers[at : at + SHARD]).values()):
            np.save(folder / f"{at}.{column}.npy", values)


def child(folder):
    import_module("broadsheet.server.ranking")
    clustering.Clusters([1], [[1]], [1]).memberships([[1]])  # starts numba
    shards = [partial(load, folder / path.name.split(".")[0]) for path in sorted(folder.glob("*.0.npy"))]
    began = time.process_time()
    cluster_readers = clustering.cluster_readers
    imported = time.process_time()
    clusters = cluster_readers(shards, spherical=True).clusters
    ended = time.process_time()
    closeness = np.concatenate([(shard().vectors @ clusters.centroids.T).max(axis=1) for shard in shards])
    print(json.dumps([imported - began, ended - imported, len(clusters), float(2 - 2 * closeness.mean())]))


def main(names):
    print("site   code     imports, s  run, s  clusters  mean squared distance")
    slow = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            readers = SITES[name]()
            clustering.cluster_readers([partial(readers[:500].checked)], spherical=True)  # compiles
            save(readers, Path(folder))
            arguments = [__spec__.name, "--child", folder]
            theirs = json.loads(release.run_module(*arguments))
            ours = json.loads(subprocess.check_output([sys.executable, "-m", *arguments]))
        for code, (imports, run, count, loss) in (("release", theirs), ("present", ours)):
            print(f"{name:6} {code:8} {imports:10.2f} {run:7.2f} {count:9} {loss:22.4f}")
        ratio = sum(theirs[:2]) / sum(ours[:2])
        print(f"{name:6} is {ratio:.1f} times cheaper, with {len(readers):,} readers", flush=True)
        slow += [name] * (ratio < LEAST_RATIO)
    if slow:
        raise SystemExit(f"missed: {LEAST_RATIO} times cheaper than the release, on {', '.join(slow)}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(Path(sys.argv[2]))
    else:
        main(sys.argv[1:] or SITES)
