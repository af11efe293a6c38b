"""Gathering articles from several sources, each once, and only those that the reader may have."""

import numpy as np

from broadsheet.server.index.jit import step
from broadsheet.server.ranking.arrays import Floats, Ints, Mask
from broadsheet.server.ranking.jit import brief

_CODES = list(np.arange(16, dtype=np.int8)[:, None])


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

    def take_runs(self, slots: Ints, starts: Ints, runs: Ints, reason: int, quotas: Ints) -> None:
        """`take` from `slots[starts[r]:starts[r + 1]]`, for each run r that exists and has a quota."""
        sieve = self._allowed, self._barred, self._slots, self._codes, self._count
        self._count = _sift_runs(slots, starts, runs, _CODES[reason], quotas, *sieve)

    def take_best(self, slots: Ints, scores: Floats, reason: int, quota: int) -> None:
        """`take` from `slots` in order of their `scores`, highest first."""
        self.take(_best(slots, scores, quota, self._allowed, self._barred), reason, quota)


@step
def below(ascending: Ints, value: int) -> int:
    """How many are less than `value`. numba's own `searchsorted` is slow to compile."""
    low, high = 0, len(ascending)
    while low < high:
        middle = (low + high) >> 1
        if ascending[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@step
def _may_have(slot: int, allowed: Mask, barred: Ints) -> bool:
    if slot < 0 or slot >= len(allowed) or not allowed[slot]:
        return False
    at = below(barred, slot)
    return bool(at == len(barred) or barred[at] != slot)


@brief
def _sift(
    slots: Ints, codes: Ints, quota: int, allowed: Mask, barred: Ints, out: Ints, out_codes: Ints, count: int
) -> int:
    before = count
    for i in range(len(slots)):
        if quota <= 0 or count == len(out):
            break
        slot = slots[i]
        if _may_have(slot, allowed, barred):
            quota -= 1
            taken = False
            for j in range(before):
                taken |= out[j] == slot
            if not taken:
                out[count], out_codes[count] = slot, codes[i if len(codes) > 1 else 0]
                count += 1
    return count


@brief
def _sift_runs(
    slots: Ints,
    starts: Ints,
    runs: Ints,
    codes: Ints,
    quotas: Ints,
    allowed: Mask,
    barred: Ints,
    out: Ints,
    out_codes: Ints,
    count: int,
) -> int:
    for turn in range(min(len(runs), len(quotas))):
        if 0 <= runs[turn] < len(starts) - 1:
            run = slots[starts[runs[turn]] : starts[runs[turn] + 1]]
            count = _sift(run, codes, quotas[turn], allowed, barred, out, out_codes, count)
    return count


@brief
def _best(slots: Ints, scores: Floats, quota: int, allowed: Mask, barred: Ints) -> Ints:
    best, values, count = np.zeros(quota + 1, np.int32), np.zeros(quota + 1, np.float32), 0
    for i in range(len(slots)):
        if (count < quota or scores[i] > values[quota - 1]) and _may_have(slots[i], allowed, barred):
            at = count
            while at and values[at - 1] < scores[i]:
                best[at], values[at] = best[at - 1], values[at - 1]
                at -= 1
            best[at], values[at], count = slots[i], scores[i], min(count + 1, quota)
    return best[:count]
