"""The front page's head, among which each feed seeks neighbours of the reader's latest article."""

from typing import NamedTuple

import numpy as np

from broadsheet.server.jit import kernel_with_gil
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.closeness import Scale


class Pool(NamedTuple):
    """Every feed reads all of it, so a value takes one byte, to stay in the processor's cache."""

    rows: Ints
    middle: Floats
    steps: Ints
    step_sizes: Floats
    """An article's vector is about `middle + steps * step_size`."""
    offsets: Floats

    @classmethod
    def of(cls, rows: Ints, vectors: Floats, scale: Scale) -> "Pool":
        """Those of `rows` that have a vector. Of two that are about as near, the earlier wins."""
        rows = rows[vectors[rows].any(axis=1)]
        middle = vectors[rows].sum(axis=0) / max(len(rows), 1)
        centred = vectors[rows] - middle
        sizes = np.maximum(np.abs(centred).max(axis=1), 1e-30) / 127
        offsets = np.linspace(0, -scale.deviation / 4, len(rows)) - (centred**2).sum(axis=1) / 2
        return cls(rows, middle, (centred / sizes[:, None]).round().astype(np.int8), sizes, offsets)

    def closeness(self, own: Floats, vectors: Floats, recent: Ints) -> Floats:
        """Of each to the point halfway between a reader's `own` vector and their latest article."""
        return _closeness(self.middle, self.steps, self.step_sizes, self.offsets, own, vectors, recent)


@kernel_with_gil
def _closeness(
    middle: Floats, steps: Ints, sizes: Floats, offsets: Floats, own: Floats, vectors: Floats, recent: Ints
) -> Floats:
    halfway, closeness = np.zeros(len(own), np.float32), np.zeros(len(steps), np.float32)
    latest = vectors[recent[0]] if len(recent) else own
    for j in range(len(own)):
        halfway[j] = (own[j] + latest[j]) / 2 - middle[j]
    for i in range(len(steps)):
        product = np.float32(0)
        for j in range(len(own)):
            product += np.float32(steps[i, j]) * halfway[j]
        closeness[i] = product * sizes[i] + offsets[i]
    return closeness
