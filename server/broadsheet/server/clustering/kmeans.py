"""k-means whose centroids can be added and dropped, and which keeps what it has measured between steps.

A member of the ensemble takes a hundred of Lloyd's steps, and in most of them few centroids move far. A
library's k-means measures every distance at every step, and starts afresh at every call.
"""

import numpy as np

from broadsheet.server.index.arrays import Longs, Singles, aligned

from . import lloyd
from .distances import BLOCK, blocked, table_of
from .geometry import Cells, Floats, unit

# A step goes this many times the way to the mean. Any stride below 2 lowers the loss, and one above 1 gets
# further in few steps, since a centroid's readers follow it.
_STRIDE = 1.6


class KMeans:
    """Rows, and up to `room` centroids among them. After each call, every row has its nearest.

    A centroid keeps its slot, from 0 to `room` − 1, until it is dropped. There are none at first.
    """

    def __init__(self, rows: Floats, room: int, spherical: bool = False) -> None:
        self.rows, self._spherical = np.require(rows, np.float32, ["C", "W"]), spherical
        self.blocks = blocked(self.rows)
        blocks, width = self.blocks.shape[:2]
        table = aligned((blocks * room, BLOCK), np.float32).reshape(blocks, room, BLOCK)
        table[:] = np.inf
        self._state = lloyd.State(
            self.rows,
            self.blocks,
            points=np.zeros((room, width), np.float32),
            used=np.zeros(room, bool),
            table=table,
            closest=np.zeros((blocks, room), np.float32),
            drift=np.zeros((blocks, room), np.float32),
            reach=np.full(blocks, np.inf, np.float32),
            labels=np.full(len(rows), -1),
            errors=np.zeros(blocks * BLOCK, np.float32),
            seconds=np.zeros(blocks * BLOCK, np.float32),
            sums=np.zeros((room, width)),
            sizes=np.zeros(room),
        )
        self.labels, self.sizes = self._state.labels, self._state.sizes
        self._errors = self._state.errors[: len(rows)]

    @classmethod
    def around(cls, rows: Floats, centroids: Floats, room: int, spherical: bool = False) -> "KMeans":
        """With these centroids, and with the rows in the order that makes steps from them cheapest."""
        labels, errors = Cells(centroids).nearest(rows)
        model = cls(rows[np.argsort(labels + errors / (2 * errors.max() or 1))], room, spherical)
        model.add(centroids)
        return model

    @property
    def centroids(self) -> Singles:
        """A copy, in order of slot."""
        return self._state.points[self._state.used]

    @property
    def loss(self) -> float:
        """The mean squared distance from a row to its centroid."""
        return float(self._errors.mean(dtype=np.float64))

    def means(self) -> Singles:
        """The mean of the rows of each slot that has any; of length 1 if spherical."""
        filled = self.sizes > 0
        means = self._state.sums[filled] / self.sizes[filled, None]
        return (unit(means) if self._spherical else means).astype(np.float32)

    def add(self, centroids: Floats) -> None:
        slots = np.flatnonzero(~self._state.used)[: len(centroids)]
        self._put(slots, unit(centroids) if self._spherical else centroids)
        lloyd.assign(self._state, False)

    def reset(self, centroids: Floats) -> None:
        """Puts these centroids in the first slots, in place of all others."""
        count, used = len(centroids), self._state.used
        changed = np.flatnonzero(~used[:count] | (self._state.points[:count] != centroids).any(axis=1))
        self._free(np.flatnonzero(used[count:]) + count)
        self._put(changed, centroids[changed])
        lloyd.assign(self._state, True)

    def split(self, count: int, random: np.random.Generator) -> None:
        """Adds a centroid to each of the `count` worst-fitted clusters."""
        losses = np.where(self._state.used, np.bincount(self.labels, self._errors, len(self.sizes)), -1)
        worst = np.argsort(-losses, kind="stable")[:count]
        # Each newcomer leans towards a reader of its cluster, drawn by that reader's error.
        races = self._errors / random.standard_exponential(len(self.rows))
        leads = [np.where(self.labels == slot, races, -1).argmax() for slot in worst]
        self.add(0.9 * self._state.points[worst] + 0.1 * self.rows[leads])

    def drop(self, count: int) -> None:
        """Drops `count` centroids one by one, each the one whose loss adds least squared distance."""
        seconds = self._state.seconds[: len(self.rows)]
        lloyd.assign(self._state, True)
        for _ in range(count):
            costs = np.bincount(self.labels, seconds - self._errors, len(self.sizes))
            self._free(np.where(self._state.used, costs, np.inf).argmin())
            lloyd.assign(self._state, True)

    def improve(self, steps: int, negligible: float = 2e-4) -> None:
        """Up to so many of Lloyd's steps.

        A centroid stays put unless moving it saves more than a `negligible` share of a mean cluster's loss.
        """
        least_gain = negligible * self.loss * len(self.rows) / self._state.used.sum()
        for left in reversed(range(steps)):
            if not lloyd.move(self._state, self._spherical, least_gain, _STRIDE if left else 1.0):
                return
            lloyd.assign(self._state, False)

    def _put(self, slots: Longs, centroids: Floats) -> None:
        state = self._state
        state.points[slots], state.used[slots], state.drift[:, slots] = centroids, True, np.inf

    def _free(self, slots: Longs | np.int64) -> None:
        state = self._state
        state.used[slots], state.table[:, slots], state.drift[:, slots] = False, np.inf, 0


def spread_rows(rows: Floats, count: int, trials: int, random: np.random.Generator) -> Floats:
    """Up to `count` distinct rows to start from, by greedy k-means++: each is the best of `trials` drawn."""
    blocks, chosen = blocked(rows), [random.integers(len(rows))]
    gaps = table_of(rows[chosen], blocks)[0, : len(rows)]
    while len(chosen) < count and (odds := gaps.cumsum(dtype=np.float64))[-1]:
        drawn = odds.searchsorted(random.random(trials) * odds[-1])
        offers = np.minimum(table_of(rows[drawn], blocks)[:, : len(rows)], gaps)
        best = offers.sum(axis=1).argmin()
        chosen.append(drawn[best])
        gaps = offers[best]
    return rows[chosen]
