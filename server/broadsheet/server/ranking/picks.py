"""Gathering articles from several sources, each once, and only those that the reader may have."""

import numba
import numpy as np

from broadsheet.server.ranking.arrays import Ints, Mask


class Picks:
    """A growing list of slots, with the reason for each."""

    __slots__ = ("_allowed", "_barred", "_codes", "_count", "_slots")

    def __init__(self, allowed: Mask, barred: Ints, room: int) -> None:
        """`barred` is ascending int32 slots. No more than `room` articles will be taken."""
        self._allowed, self._barred, self._count = allowed, barred, 0
        self._slots, self._codes = np.empty(room, np.int32), np.empty(room, np.int8)

    def __len__(self) -> int:
        return self._count

    @property
    def slots(self) -> Ints:
        return self._slots[: self._count]

    @property
    def codes(self) -> Ints:
        return self._codes[: self._count]

    def reach(self, quota: int) -> int:
        """How many allowed articles a source must offer to be sure of giving `quota`."""
        return quota + self._count + len(self._barred)

    def take(self, slots: Ints, reasons: Ints | int, quota: int) -> None:
        """Add what is new among the first `quota` of the int32 `slots` that the reader may have."""
        codes = _CODES[reasons] if isinstance(reasons, int) else reasons
        self._count = _sift(
            slots, codes, quota, self._allowed, self._barred, self._slots, self._codes, self._count
        )


_CODES = list(np.arange(16, dtype=np.int8)[:, None])


@numba.njit(cache=True, nogil=True)
def _sift(
    slots: Ints, codes: Ints, quota: int, allowed: Mask, barred: Ints, out: Ints, out_codes: Ints, count: int
) -> int:
    before = count
    for i in range(len(slots)):
        if quota <= 0 or count == len(out):
            break
        slot = slots[i]
        if slot < 0 or slot >= len(allowed) or not allowed[slot]:
            continue
        low, high = 0, len(barred)
        while low < high:
            middle = (low + high) >> 1
            if barred[middle] < slot:
                low = middle + 1
            else:
                high = middle
        if low < len(barred) and barred[low] == slot:
            continue
        quota -= 1
        taken = False
        for j in range(before):
            taken |= out[j] == slot
        if not taken:
            out[count], out_codes[count] = slot, codes[i if len(codes) > 1 else 0]
            count += 1
    return count
