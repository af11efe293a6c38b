"""What one feed request pays for its reader's cluster: python -m benchmarks.clustering.serving"""

import time
import timeit

import numpy as np

from tests.clustering.planted import Newsroom, run


def main():
    newsroom = Newsroom(64, dimension=320)
    readers = newsroom.readers(newsroom.tastes(2000))
    clusters = run(readers, clusters=64).clusters
    one, heavy = readers[:1], np.full(1, 200, np.float32)
    calls = {
        "bare argmax of a product": lambda: (one.vectors @ clusters.centroids.T).argmax(axis=1),
        "nearest": lambda: clusters.nearest(one.vectors),
        "memberships": lambda: clusters.memberships(one.vectors),
        "outliers": lambda: clusters.outliers(one.vectors, one.clicks, one.focus),
        "outliers, a heavy reader": lambda: clusters.outliers(one.vectors, heavy, one.focus),
    }
    for name, call in calls.items():
        print(f"{name:26} {min(timeit.repeat(call, timer=time.process_time, number=1000)) * 1000:5.1f} µs")


if __name__ == "__main__":
    main()
