"""Memory and CPU time of `consensus` on 12 members, 1,000,000 rows and 32 clusters, beside release 0.1's.

python -m benchmarks.clustering.consensus

Each member renames the true clusters and gives a fifth of the rows a random one. The peak is the whole
process's, with the members and the result.
"""

import json
import resource
import subprocess
import sys
import time

import numpy as np

from benchmarks import release

MEMBERS, ROWS, CLUSTERS = 12, 1_000_000, 32
MOST_MEGABYTES = 1000


def child():
    from broadsheet.server.clustering import consensus

    random = np.random.default_rng(0)
    truth = random.integers(CLUSTERS, size=ROWS)
    members = []
    for _ in range(MEMBERS):
        labels = np.where(random.random(ROWS) < 0.2, random.integers(CLUSTERS, size=ROWS), truth)
        members.append(random.permutation(CLUSTERS)[labels])
    consensus([[0, 1]])  # loads the kernels
    began = time.process_time()
    merged = consensus(members)
    seconds = time.process_time() - began
    print(
        json.dumps(
            [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6, seconds, merged.objective[-1]]
        )
    )


def main():
    arguments = [__spec__.name, "--child"]
    theirs = json.loads(release.run_module(*arguments))
    ours = json.loads(subprocess.check_output([sys.executable, "-m", *arguments]))
    for code, (megabytes, seconds, objective) in (("release", theirs), ("present", ours)):
        print(f"{code:8} {megabytes:6,.0f} MB {seconds:5.1f} s  objective {objective:.6f}")
    if ours[0] >= MOST_MEGABYTES:
        raise SystemExit(f"missed: a peak under {MOST_MEGABYTES:,} MB")


if __name__ == "__main__":
    child() if sys.argv[1:] == ["--child"] else main()
