"""The two passes over every shard: drawing the sample, and counting who is where."""

from collections.abc import Sequence

import numpy as np

from .clusters import OUTLIER, Clusters
from .geometry import Ints, overlap
from .machines import Machines
from .shards import Shard, ShardLoader, draw, lowest, thin


def take_sample(shards: Sequence[ShardLoader], size: int, seed: int, machines: Machines) -> tuple[int, Shard]:
    """How many readers there are, and the `size` of them with the lowest lots, in that order."""
    readers, cutoff, parts = 0, 2**64 - 1, [Shard.of(np.empty((0, 0), np.float32))]
    # In waves, so that later shards send back only the few readers who can still get in.
    for at in range(0, len(shards), machines.width):
        for count, part in machines.map(draw, shards[at : at + machines.width], seed, cutoff):
            readers += count
            parts.append(part)
            if sum(map(len, parts)) > 1.5 * size:
                cutoff = thin(parts, seed, size)
    return readers, lowest(parts, seed, size)


def tally(load: ShardLoader, found: Clusters, previous: Clusters | None) -> tuple[Ints, int]:
    """A shard's readers by previous and new cluster (one row if there is no previous), and its outliers."""
    shard = load().checked()
    shape = (len(previous) if previous else 1, len(found))
    if not len(shard):
        return np.zeros(shape, np.int64), 0
    after = found.place(shard.vectors, shard.clicks, shard.focus)
    ordinary = after != OUTLIER
    before = previous.nearest(shard.vectors) if previous else np.zeros_like(after)
    return overlap(before[ordinary], after[ordinary], shape), int((~ordinary).sum())
