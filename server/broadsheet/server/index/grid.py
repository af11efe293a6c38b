"""The kernels of dense search: they bound distances on a grid of bytes, and measure the rest in full."""

from typing import Any

import numpy as np

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Bytes, Doubles, Floats, Ints, Longs, Singles
from .best import ROW_BITS, ROW_MASK, VACANT, ceiling, keep, pack
from .metrics import COSINE_FLOOR
from .simd import (
    at_most,
    dot4,
    lesser,
    load,
    lowest_bit,
    magnitude,
    prefetch,
    splat,
    splat4,
    square,
    store,
    totals,
)

TOP_LEVEL = 127
TILE = 32  # queries that a sweep takes at once
FAR = 2**31 - 1
LIKELY_ERROR = 1.25  # levels: three standard deviations of the gap between two rounded numbers


@inlined
def _length(vectors: Floats, row: int) -> float:
    length = 0.0
    for j in range(vectors.shape[1]):
        length += np.float64(vectors[row, j]) * np.float64(vectors[row, j])
    return np.sqrt(length)  # type: ignore[no-any-return]


@inlined
def _inverse_length(vectors: Floats, row: int) -> float:
    length = _length(vectors, row)
    return 1 / length if length else 0.0


@kernel_without_gil
def normalise(vectors: Doubles) -> None:
    for row in range(len(vectors)):
        factor = _inverse_length(vectors, row)
        for j in range(vectors.shape[1]):
            vectors[row, j] *= factor


@kernel_without_gil
def place(
    vectors: Floats, places: Singles, cells: Bytes, slack: Doubles, unit: bool, squared: bool,
    origin: Doubles, gains: Doubles,
) -> None:  # fmt: skip
    """Put `vectors` on the grid. If `places` has one row, it serves as scratch for all of them."""
    for row in range(len(vectors)):
        factor = _inverse_length(vectors, row) if unit else 1.0
        spot = places[min(row, len(places) - 1)]
        for j in range(len(origin)):
            spot[j] = min(max((vectors[row, j] * factor - origin[j]) * gains[j], -1e15), 1e15)
        if not len(cells):
            continue
        cell, moved = cells[row], np.float32(0)
        for j in range(len(origin)):
            clipped = min(max(spot[j], np.float32(0)), np.float32(TOP_LEVEL))
            level = np.int32(clipped + np.float32(0.5))
            cell[j] = level
            error = abs(clipped - np.float32(level))
            moved += error * error if squared else error
        slack[row] = (np.sqrt(moved) if squared else moved) * 1.001 + 1e-5 * len(spot)  # and float32's error


@inlined
def _measure(
    vectors: Floats, row: int, query: Doubles, scales: Doubles, unit: bool, squared: bool, dot: bool
) -> Any:
    """The key of one row, from its reduced distance in full."""
    reduced = 0.0
    if dot:
        for j in range(len(query)):
            reduced -= vectors[row, j] * query[j]
        return pack(reduced, row)
    factor = _inverse_length(vectors, row) if unit else 1.0
    for j in range(len(query)):
        gap = (vectors[row, j] * factor - query[j]) * scales[j]
        reduced += gap * gap if squared else abs(gap)
    return pack(reduced + (COSINE_FLOOR if unit else 0.0), row)


@inlined
def _limit(key: int, pitch: float, slack: float, squared: bool, exact: bool, dimension: int) -> int:
    """The largest reduced distance on the grid at which a row could still beat `key`."""
    levels = (np.sqrt(ceiling(key)) if squared else ceiling(key)) / pitch
    limit = levels + slack
    if not exact:  # rounding errors point every way, so most of them lie across the gap and not along it
        along = LIKELY_ERROR if squared else LIKELY_ERROR * np.sqrt(dimension)
        limit = min(limit, (np.sqrt(levels * levels + slack * slack / 2) if squared else levels) + along)
    return int(min(limit * limit if squared else limit, FAR))


@inlined
def _least_dot_distance(gap: int, pitch: float, slack: float, lengths: float) -> float:
    """A lower bound, from the gap between two directions on the grid and the product of their `lengths`."""
    chord = max(np.sqrt(np.float32(gap)) * (1 - 1e-6) - slack, 0.0) * pitch
    return lengths * (chord * chord / 2 - 1 - 1e-12)


@inlined
def _dot_limit(key: int, pitch: float, slack: float, lengths: float) -> int:
    """As `_limit`, for rows whose length times the query's is at most `lengths`."""
    if key >= 0:  # no product above zero has been met, and a short row could do better at any angle
        return FAR
    limit = np.sqrt(max(2 + 2 * ceiling(key) / lengths, 0.0) + 1e-12) / pitch + slack
    return int(min(limit * limit, FAR))


@inlined
def _ordered(value: float) -> int:
    """A number from 0 to `FAR` that never falls as `value` rises."""
    bits = np.float64(abs(value)).view(np.int64)
    return ((-bits if value < 0 else bits) >> 33) + (1 << 30)  # type: ignore[return-value]


@inlined
def _fetch(vectors: Floats, row: int) -> None:
    for j in range(0, vectors.shape[1], 16):
        prefetch(vectors, row * vectors.shape[1] + j)


@inlined
def _clamped(rows: Ints, i: int) -> int:
    """`rows[i]`, or the last row past the end. An unsigned index spares numba's check for negative ones."""
    return rows[np.uint64(min(i, len(rows) - 1))]  # type: ignore[no-any-return]


@kernel_without_gil
def rank(
    exact: bool, queries: Doubles, query_cells: Bytes, query_slack: Doubles, rows: Ints, spans: Longs,
    best: Longs, k: int, gaps: Ints, likely: Longs, vectors: Floats, scales: Doubles, unit: bool,
    squared: bool, norms: Doubles, cells: Bytes, caps: Bytes, pitch: float, row_slack: float,
) -> int:  # fmt: skip
    """One query at a time: find every row's gap on the grid, and then measure the rows that are near.

    `norms` are the rows' lengths for the dot product, and otherwise empty. With them, a gap stands for the
    lower bound on the distance.
    """
    width, zero = cells.shape[1], splat(np.int32(0))
    sums, offered, dot = square(zero), 0, len(norms) > 0
    for q in range(len(queries)):
        mine, cell, answers = rows[spans[q, 0] : spans[q, 1]], query_cells[q], best[q]
        last, slack, norm = len(mine) - 1, row_slack + query_slack[q], _length(queries, q) if dot else 0.0
        offered += len(mine)
        for i in range(len(likely)):
            likely[i] = VACANT
        limit = FAR
        for start in range(0, len(mine), 16):
            for i in range(0, 16, 2):
                a, b = _clamped(mine, start + i) * width, _clamped(mine, start + i + 1) * width
                next_a, next_b = (
                    _clamped(mine, start + i + 16) * width,
                    _clamped(mine, start + i + 17) * width,
                )
                sum_a = sum_b = zero
                for j in range(0, width, 64):
                    prefetch(cells, next_a + j)
                    prefetch(cells, next_b + j)
                    part, cap = load(cell, j), load(caps, j)
                    gap_a, gap_b = magnitude(load(cells, a + j) - part), magnitude(load(cells, b + j) - part)
                    sum_a, sum_b = (
                        dot4(sum_a, gap_a, lesser(gap_a, cap)),
                        dot4(sum_b, gap_b, lesser(gap_b, cap)),
                    )
                store(sums, 16 * i, sum_a)
                store(sums, 16 * i + 16, sum_b)
            store(gaps, start, totals(sums, 0))
            for i in range(start, start + 16 * dot):
                gaps[i] = _ordered(
                    _least_dot_distance(gaps[i], pitch, slack, norm * norms[_clamped(mine, i)])
                )
            hits = at_most(load(gaps, start), splat(np.int32(limit)))
            while hits:
                i = start + lowest_bit(hits)
                hits &= hits - 1
                if i <= last:
                    keep(likely, np.int64(gaps[i]) << ROW_BITS | i)
                    limit = min(likely[k - 1] >> ROW_BITS, FAR) - 1

        # Measuring the likeliest rows first leaves a limit that rules out nearly all of the others.
        found = min(k, len(mine))
        for i in range(found):
            _fetch(vectors, mine[likely[i] & ROW_MASK])
        for i in range(found):
            at = likely[i] & ROW_MASK
            keep(answers, _measure(vectors, mine[at], queries[q], scales, unit, squared, dot))
            gaps[at] = -1
        worst = answers[k - 1]
        limit = _ordered(ceiling(worst)) if dot else _limit(worst, pitch, slack, squared, exact, width)
        found = 0
        for start in range(0, len(mine), 16):  # the rows still in doubt take the place of the gaps
            hits = at_most(load(gaps, start), splat(np.int32(limit)))
            while hits:
                i = start + lowest_bit(hits)
                hits &= hits - 1
                if i <= last and gaps[i] >= 0:
                    gaps[found] = mine[i]
                    found += 1
        for i in range(-4, found):
            if i + 4 < found:
                _fetch(vectors, gaps[i + 4])
            if i >= 0:
                key = _measure(vectors, gaps[i], queries[q], scales, unit, squared, dot)
                if key < answers[k - 1]:
                    keep(answers, key)
    return offered


@kernel_without_gil
def sweep(
    vectors: Floats, scales: Doubles, unit: bool, norms: Doubles, longest: float, cells: Bytes, caps: Bytes,
    pitch: float, queries: Doubles, query_norms: Doubles, tiles: Bytes, query_lengths: Ints, slack: Doubles,
    limits: Ints, rows: Ints, best: Longs, k: int, lengths: Ints, gaps: Ints,
) -> None:  # fmt: skip
    """A matrix product on the grid, four rows by one tile of queries at a time, in cache-sized blocks.

    A tile holds its queries side by side, four features of each and then the next four, so that every
    lane belongs to one query. `limits` are on |row|² - 2 row·query. For the dot product they allow for
    the `longest` of the `norms`, and a row within them is then judged by its own.
    """
    width, zero = cells.shape[1], splat(np.int32(0))
    sums, dot = square(zero), len(norms) > 0
    for first in range(0, len(rows), len(lengths)):
        block = rows[first : first + len(lengths)]
        for start in range(0, len(block), 16):
            for i in range(16):
                lanes = zero
                for j in range(0, width, 64):
                    cell = lesser(load(cells, _clamped(block, start + i) * width + j), load(caps, j))
                    lanes = dot4(lanes, cell, cell)
                store(sums, 16 * i, lanes)
            store(lengths, start, totals(sums, 0))

        for t in range(len(tiles)):
            tile = tiles[t]
            for i in range(0, len(block), 4):
                a, b = block[i] * width, _clamped(block, i + 1) * width
                c, d = _clamped(block, i + 2) * width, _clamped(block, i + 3) * width
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = zero
                for j in range(0, width, 4):
                    left, right = load(tile, TILE * j), load(tile, TILE * j + 64)
                    four = splat4(cells, a + j)
                    a0, a1 = dot4(a0, four, left), dot4(a1, four, right)
                    four = splat4(cells, b + j)
                    b0, b1 = dot4(b0, four, left), dot4(b1, four, right)
                    four = splat4(cells, c + j)
                    c0, c1 = dot4(c0, four, left), dot4(c1, four, right)
                    four = splat4(cells, d + j)
                    d0, d1 = dot4(d0, four, left), dot4(d1, four, right)
                dots = (a0, a1, b0, b1, c0, c1, d0, d1)
                hits = 0
                for j in range(8):
                    gap = splat(lengths[i + j // 2]) - dots[j] - dots[j]
                    store(gaps, 16 * j, gap)
                    hits |= at_most(gap, load(limits, TILE * t + 16 * (j & 1)))
                if not hits:
                    continue
                for j in range(2 * min(4, len(block) - i)):
                    base = TILE * t + 16 * (j & 1)
                    hits = at_most(load(gaps, 16 * j), load(limits, base))
                    while hits:
                        lane = lowest_bit(hits)
                        hits &= hits - 1
                        q, row = base + lane, block[i + j // 2]
                        if dot and ceiling(best[q, k - 1]) < _least_dot_distance(
                            gaps[16 * j + lane] + query_lengths[q],
                            pitch,
                            slack[q],
                            query_norms[q] * norms[row],
                        ):
                            continue
                        key = _measure(vectors, row, queries[q], scales, unit, True, dot)
                        if key < best[q, k - 1]:
                            keep(best[q], key)
                            if dot:
                                limit = _dot_limit(best[q, k - 1], pitch, slack[q], query_norms[q] * longest)
                            else:
                                limit = _limit(best[q, k - 1], pitch, slack[q], True, True, width)
                            limits[q] = limit - query_lengths[q]
