"""Disagreement between seeds on real readers: python -m benchmarks.clustering.seeds [mind] [globo]

It is 1 − adjusted Rand index of the clusters as served, averaged over all pairs of three seeds. The seed
draws the sample too, and no run sees another's result.
"""

import sys
from itertools import combinations

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering.coassociation import coassociation
from benchmarks.clustering.worker import run_with_members
from broadsheet.server.clustering.geometry import loss, middles
from harness.readers import globo, mind

SEEDS = (11, 12, 13)
SITES = {"mind": (mind, (34, 64, 16)), "globo": (globo, (64,))}
PAIRS_FIT = 10_000  # Readers whose table of pairs fits in memory.


def main(names):
    print("site   K  method          disagreement  against k-means  mean squared distance")
    for name in names:
        load, counts = SITES[name]
        readers = load()
        for count in counts:
            results = {"k-means": [], "consensus": [], "co-association": []}
            for seed in SEEDS:
                results["k-means"].append(
                    KMeans(count, n_init=1, random_state=seed).fit_predict(readers.vectors)
                )
                outcome, rows, members = run_with_members(readers, clusters=count, seed=seed)
                results["consensus"].append(outcome.clusters.nearest(readers.vectors))
                if len(readers) <= PAIRS_FIT:
                    labels = np.zeros(len(readers), int)
                    labels[rows] = coassociation(members, count)
                    results["co-association"].append(labels)
            baseline = None
            for method, runs in results.items():
                if runs:
                    apart = np.mean([1 - adjusted_rand_score(*pair) for pair in combinations(runs, 2)])
                    fit = np.mean(
                        [loss(readers.vectors, middles(readers.vectors, run, True)) for run in runs]
                    )
                    baseline = baseline or apart
                    print(
                        f"{name:5} {count:2}  {method:15} {apart:12.3f} {apart / baseline:16.2f} {fit:22.4f}",
                        flush=True,
                    )


if __name__ == "__main__":
    main(sys.argv[1:] or SITES)
