"""Dense numbers for sparse keys, so that what is counted for a key can live in an array."""

import numpy as np

from broadsheet.server.jit import kernel_without_gil
from broadsheet.server.ranking.arrays import Ints, grown


class Numbering:
    """Numbers int64 keys from 0, in the order in which they first come. It is a hash table."""

    def __init__(self) -> None:
        self._keys, self._cells, self._size = np.empty(0, np.int64), np.full(1, -1, np.int32), 0

    def __len__(self) -> int:
        return self._size

    @property
    def keys(self) -> Ints:
        """By number."""
        return self._keys[: self._size]

    def add(self, keys: Ints) -> Ints:
        """Each key's number, as int32."""
        most = self._size + len(keys)
        self._keys = grown(self._keys, most)
        if 2 * most > len(self._cells):
            self._cells = np.full(1 << (3 * most).bit_length(), -1, np.int32)
            held, self._size = self.keys, 0
            self._look_up(held, adding=True)
        return self._look_up(keys, adding=True)

    def find(self, keys: Ints) -> Ints:
        """Each key's number, or -1 if it has none."""
        return self._look_up(keys, adding=False)

    def _look_up(self, keys: Ints, *, adding: bool) -> Ints:
        numbers = np.empty(len(keys), np.int32)
        self._size = _probe(np.array(keys, np.int64), self._keys, self._cells, self._size, adding, numbers)
        return numbers


def pair_keys(first: Ints, second: Ints) -> Ints:
    """One key for each pair of non-negative int32 values."""
    return first.astype(np.int64) << 32 | second


@kernel_without_gil
def _probe(wanted: Ints, keys: Ints, cells: Ints, size: int, adding: bool, numbers: Ints) -> int:
    last = len(cells) - 1
    for i in range(len(wanted)):
        key = wanted[i]
        cell = ((key ^ key >> 29) * 0x2545F4914F6CDD1D >> 32) & last
        while cells[cell] >= 0 and keys[cells[cell]] != key:
            cell = (cell + 1) & last
        if cells[cell] < 0 and adding:
            cells[cell], keys[size] = size, key
            size += 1
        numbers[i] = cells[cell]
    return size
