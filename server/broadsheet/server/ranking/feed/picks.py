"""Gathering articles from several sources, each once, and only those that the reader may have."""

import numpy as np

from broadsheet.server.jit import inlined, kernel_with_gil
from broadsheet.server.ranking.arrays import Floats, Ints, Mask, below, insert_best

_CODES = list(np.arange(16, dtype=np.int8)[:, None])


class Picks:
    """A growing list of rows, with the reason for each."""

    __slots__ = ("_allowed", "_barred", "_codes", "_count", "_rows")

    def __init__(self, allowed: Mask, barred: Ints, room: int) -> None:
        """`barred` is ascending int32 rows. No more than `room` articles will be taken."""
        self._allowed, self._barred, self._count = allowed, barred, 0
        self._rows, self._codes = np.empty(room, np.int32), np.empty(room, np.int8)

    def __len__(self) -> int:
        return self._count

    @property
    def rows(self) -> Ints:
        return self._rows[: self._count]

    @property
    def codes(self) -> Ints:
        return self._codes[: self._count]

    def reset(self, count: int, room: int) -> None:
        """Keeps only the first `count`, and from now on takes up to `room` in all."""
        more, self._count = np.empty(max(room - count, 0), np.int8), count
        self._rows, self._codes = np.concatenate((self.rows, more)), np.concatenate((self.codes, more))

    def take(self, rows: Ints, reasons: Ints | int, quota: int) -> None:
        """Add what is new among the first `quota` of the int32 `rows` that the reader may have."""
        codes = _CODES[reasons] if isinstance(reasons, int) else reasons
        self._count = _sift(
            rows, codes, quota, self._allowed, self._barred, self._rows, self._codes, self._count
        )

    def take_runs(self, rows: Ints, starts: Ints, runs: Ints, reason: int, quotas: Ints) -> None:
        """`take` from `rows[starts[r]:starts[r + 1]]`, for each run r that exists and has a quota."""
        sieve = self._allowed, self._barred, self._rows, self._codes, self._count
        self._count = _sift_runs(rows, starts, runs, _CODES[reason], quotas, *sieve)

    def take_best(self, rows: Ints, scores: Floats, reason: int, quota: int) -> None:
        """`take` from `rows` in order of their `scores`, highest first."""
        self.take(_best(rows, scores, quota, self._allowed, self._barred), reason, quota)


@inlined
def _may_have(row: int, allowed: Mask, barred: Ints) -> bool:
    if row < 0 or row >= len(allowed) or not allowed[row]:
        return False
    at = below(barred, row)
    return bool(at == len(barred) or barred[at] != row)


@kernel_with_gil
def _sift(
    rows: Ints, codes: Ints, quota: int, allowed: Mask, barred: Ints, out: Ints, out_codes: Ints, count: int
) -> int:
    before = count
    for i in range(len(rows)):
        if quota <= 0 or count == len(out):
            break
        row = rows[i]
        if _may_have(row, allowed, barred):
            quota -= 1
            taken = False
            for j in range(before):
                taken |= out[j] == row
            if not taken:
                out[count], out_codes[count] = row, codes[i if len(codes) > 1 else 0]
                count += 1
    return count


@kernel_with_gil
def _sift_runs(
    rows: Ints,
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
            run = rows[starts[runs[turn]] : starts[runs[turn] + 1]]
            count = _sift(run, codes, quotas[turn], allowed, barred, out, out_codes, count)
    return count


@kernel_with_gil
def _best(rows: Ints, scores: Floats, quota: int, allowed: Mask, barred: Ints) -> Ints:
    best, values, count = np.zeros(quota + 1, np.int32), np.zeros(quota + 1, np.float32), 0
    for i in range(len(rows)):
        if (count < quota or scores[i] > values[quota - 1]) and _may_have(rows[i], allowed, barred):
            count = insert_best(best, values, count, rows[i], scores[i])
    return best[:count]
