"""The front page's head, among which each feed seeks neighbours of the reader's latest article."""

from typing import NamedTuple

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.server.ranking.closeness import Scale
from broadsheet.server.ranking.jit import brief


class Pool(NamedTuple):
    """Every feed reads all of it, so a value takes one byte, to stay in the processor's cache."""

    slots: Ints
    middle: Floats
    steps: Ints
    step_sizes: Floats
    """An article's vector is about `middle + steps * step_size`."""
    offsets: Floats

    @classmethod
    def of(cls, slots: Ints, vectors: Floats, scale: Scale) -> "Pool":
        """Those of `slots` that have a vector. Of two that are about as near, the earlier wins."""
        slots = slots[vectors[slots].any(axis=1)]
        middle = vectors[slots].sum(axis=0) / max(len(slots), 1)
        centred = vectors[slots] - middle
        sizes = np.maximum(np.abs(centred).max(axis=1), 1e-30) / 127
        offsets = np.linspace(0, -scale.deviation / 4, len(slots)) - (centred**2).sum(axis=1) / 2
        return cls(slots, middle, (centred / sizes[:, None]).round().astype(np.int8), sizes, offsets)

    def closeness(self, own: Floats, vectors: Floats, recent: Ints) -> Floats:
        """Of each to the point halfway between a reader's `own` vector and their latest article."""
        return _closeness(self.middle, self.steps, self.step_sizes, self.offsets, own, vectors, recent)


@brief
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
