"""Draws docs/images/clustering.png from a real run: python -m benchmarks.clustering.figure"""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from benchmarks import ROOT
from broadsheet.server.clustering import consensus
from broadsheet.server.clustering.centroids import settle
from broadsheet.server.clustering.ensemble import vote
from broadsheet.server.clustering.geometry import assign, middles
from broadsheet.server.clustering.machines import connect
from broadsheet.server.clustering.members import plan

COUNT = 6
COLOURS = np.array(colormaps["tab10"].colors)[[0, 1, 2, 3, 4, 9, 5]]


def main():
    random = np.random.default_rng(4)
    centres = np.array([[0, 0], [3, 0.6], [1.2, 2.8], [5.4, 3], [-1.6, 4.6], [2.8, 6]])
    readers = (centres[random.integers(COUNT, size=1500)] + random.normal(size=(1500, 2)) * 0.85).astype("f4")
    with connect(None):
        votes = [vote(member, readers, len(readers)) for member in plan(16, COUNT, 300, False, 0)]
    merged = consensus([each.table for each in votes], clusters=COUNT)
    centroids = settle(readers, middles(readers, merged.labels), COUNT, 5, False)

    figure = Figure(figsize=(11, 4.2), layout="constrained")
    members, agreed, served = figure.subfigures(1, 3)

    def draw(axes, colours, size):
        axes.scatter(*readers.T, c=colours, s=size, linewidths=0)
        axes.set(xticks=[], yticks=[])

    members.suptitle("1. Members cluster their own samples,\nand number the clusters as they please")
    for axes, each in zip(members.subplots(2, 2).flat, (votes[at] for at in (0, 5, 11, 13)), strict=True):
        draw(axes, COLOURS[each.labels], 4)
        axes.set_title(f"{each.member.name}, K = {each.member.clusters}", fontsize=9)
    agreed.suptitle("2. The consensus aligns and averages all 16;\nit is pale where they disagree")
    certainty = merged.memberships.max(axis=1, keepdims=True) ** 2
    draw(agreed.subplots(), COLOURS[merged.labels] * certainty + (1 - certainty), 14)
    served.suptitle("3. Centroids settle from it, and a reader\nis served by the nearest")
    axes = served.subplots()
    draw(axes, COLOURS[assign(readers, centroids)], 14)
    axes.scatter(*centroids.T, c="white", edgecolors="black", s=110, linewidths=2)
    (ROOT / "docs" / "images").mkdir(parents=True, exist_ok=True)
    figure.savefig(ROOT / "docs" / "images" / "clustering.png", dpi=110)


if __name__ == "__main__":
    main()
