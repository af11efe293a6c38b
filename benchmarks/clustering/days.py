"""Globo's idle readers who change cluster from day to day.

python -m benchmarks.clustering.days [FIRST_DAY LAST_DAY [RUNS_A_DAY]]
"""

import sys

import numpy as np

from broadsheet.server.clustering.geometry import loss
from harness.planted import run, served
from harness.readers import globo


def main(first=8, last=16, runs=1):
    readers = globo(first)
    outcome = run(readers)
    next_id = int(outcome.clusters.ids.max()) + 1
    print("day  readers  clusters  outliers  idle readers  of whom moved")
    for day in range(first + 1, last + 1):
        keys, clicks, homes = readers.keys, readers.clicks, served(outcome, readers)
        for step in range(1, runs + 1):
            readers = globo(day - 1 + step / runs)
            outcome = run(readers, previous=outcome.clusters, next_id=next_id)
            next_id = max(next_id, int(outcome.clusters.ids.max()) + 1)
        rows = np.searchsorted(readers.keys, keys)
        idle = readers.clicks[rows] == clicks
        moved = np.mean(served(outcome, readers)[rows][idle] != homes[idle])
        report = outcome.report
        print(
            f"{day:3} {report.readers:8} {len(report.sizes):9} {report.outliers:9}",
            f"{idle.sum():13} {moved:14.1%}",
            flush=True,
        )
    ratio = loss(readers.vectors, outcome.clusters.centroids) / loss(
        readers.vectors, run(readers).clusters.centroids
    )
    print(f"Mean squared distance on the last day, against a fresh run's: {ratio:.3f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
