"""Adjusted Rand index on labelled point sets: python -m benchmarks.clustering.batteries [BATTERY...]

Each set is scored against its first labelling, without the points that it marks as noise.
"""

import csv
import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks import DATA
from benchmarks.clustering.coassociation import coassociation
from benchmarks.clustering.worker import run_with_members
from broadsheet.server.clustering import ConsensusClustering, Shard


def scores(points, truth, count):
    def score(labels, rows=slice(None)):
        known = truth[rows] > 0
        return adjusted_rand_score(truth[rows][known], labels[known])

    result = {"KMeans(n_init=10)": score(KMeans(count, n_init=10, random_state=0).fit_predict(points))}
    for case, given in (("K given", count), ("K chosen", None)):
        model = ConsensusClustering(given, random_state=0).fit(points)
        outcome, *worker = run_with_members(Shard.of(points), spherical=False, clusters=given)
        ensembles = {
            "library": (model.labels_, model.sample_indices_, model.member_labels_),
            "worker": (outcome.clusters.nearest(points), *worker),
        }
        for name, (labels, rows, members) in ensembles.items():
            members = members if len(members) else np.zeros((1, len(rows)), int)
            result[f"{case}, {name}: consensus"] = score(labels)
            result[f"{case}, {name}: mean member"] = np.mean([score(member, rows) for member in members])
            result[f"{case}, {name}: co-association"] = score(coassociation(members, labels.max() + 1), rows)
    scaled = (points - model._origin) / model._scale
    result["KMeans(n_init=10), the library's scaling"] = score(
        KMeans(count, n_init=10, random_state=0).fit_predict(scaled)
    )
    return result


def main(batteries):
    results = {}
    with (DATA / "clustering" / "index.csv").open() as file:
        for entry in csv.DictReader(file):
            if (battery := entry["name"].split("/")[0]) in batteries:
                table = np.loadtxt(DATA / "clustering" / f"{entry['name']}.csv.gz", delimiter=",", skiprows=1)
                table, width = np.random.default_rng(0).permutation(table), int(entry["dims"])
                results.setdefault(battery, []).append(
                    scores(table[:, :width], table[:, width], int(entry["k"]))
                )
    results["all"] = [each for sets in results.values() for each in sets]
    print(f"{'':42}", *(f"{name:>6}" for name in results))
    for measure in results["all"][0]:
        print(
            f"{measure:42}",
            *(f"{np.mean([each[measure] for each in sets]):6.3f}" for sets in results.values()),
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["wut", "fcps", "sipu", "uci"])
