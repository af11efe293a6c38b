"""Planted tastes, found with no K given: python -m benchmarks.clustering.tastes"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.clustering.coassociation import coassociation
from benchmarks.clustering.worker import run_with_members
from harness.planted import Newsroom

COUNTS = (3, 5, 10, 16, 25, 32, 40)
SITES = {  # Readers, how unequal the tastes' sizes are, and the newsroom.
    "600 readers": (600, 0, {}),
    "5,000 readers": (5000, 0, {}),
    "sizes as 1/rank": (5000, 1, {}),
    "5 clicks a reader": (5000, 0.5, {"clicks": 5}),
    "half the clicks stray": (5000, 0.5, {"loyalty": 0.5}),
    "topics within 3 sections": (5000, 0.5, {"sections": 3}),
    "noisy articles": (5000, 0.5, {"noise": 3, "dimension": 128}),
}


def main():
    print(f"{'':25} K found for {COUNTS}   served  KMeans(n_init=10)  co-association  worst gap")
    for name, (size, skew, options) in SITES.items():
        found, scores = [], []
        for count in COUNTS:
            newsroom = Newsroom(count, 2000 + count, **options)
            tastes = newsroom.tastes(size, skew)
            readers = newsroom.readers(tastes)
            outcome, rows, members = run_with_members(readers)
            found.append(len(outcome.clusters))
            peer = KMeans(count, n_init=10, random_state=0).fit_predict(readers.vectors)
            scores.append(
                [
                    adjusted_rand_score(tastes, outcome.clusters.nearest(readers.vectors)),
                    adjusted_rand_score(tastes, peer),
                    adjusted_rand_score(tastes[rows], coassociation(members, found[-1])),
                ]
            )
        ours, peer, pairs = np.transpose(scores)
        print(
            f"{name:25} {found!s:41} {ours.mean():6.3f} {peer.mean():18.3f} {pairs.mean():15.3f} "
            f"{(ours - peer).min():10.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
