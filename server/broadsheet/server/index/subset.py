"""The rows of one index that a search may return."""

from functools import cached_property

import numpy as np

from .arrays import Ints, Longs, Mask


class Subset:
    """A boolean mask over rows, in the forms that kernels read. Each is made once, when first needed."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask
        self.size = int(np.count_nonzero(mask))

    @cached_property
    def rows(self) -> Ints:
        return np.flatnonzero(self.mask).astype(np.int32)

    @cached_property
    def bits(self) -> Longs:
        """Row r is bit r % 64 of word r // 64. Bits past the last row are clear."""
        words = np.zeros(len(self.mask) // 64 + 1, np.int64)
        packed = np.packbits(self.mask, bitorder="little")
        words.view(np.uint8)[: len(packed)] = packed
        return words
