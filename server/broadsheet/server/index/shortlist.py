"""How LSH finds the rows worth ranking: by scanning all codes, or by probing bins.

The bins are those of hash tables, or the learned ones of `centres.py`.

All end alike. If the k-th nearest code met differs from the query's in h bits, the shortlist is every row
met whose code differs in at most `cuts[h]`. It is thus short where a query's neighbours stand out, and long
where they do not. A query that a way cannot serve, within its room or budget, has its span end at -1.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Ints, Longs, Singles, Words
from .best import keep
from .families import BITS, WORDS
from .simd import at_most, load, lowest_bit, narrow, popcount, prefetch, splat, square, store, total, totals

MAX_ROUNDS = 1024  # bins probed in one table
UNMET = BITS + 1  # stands for h until k codes have been met

# Nanoseconds, roughly. Only their ratios matter: they decide between the ways, without a clock.
SCAN_COST = 0.6  # one code of a scan
PROBE_COST = 40.0  # looking up a bin
ENTRY_COST = 2.5  # one row listed in it
FETCH_COST = 9.0  # that row's code, if it is new


class Tables(NamedTuple):
    """Hash tables over the codes. A row's bin is the XOR of `flips` where its code has the bits `picks`.

    The first flips are single bits. Further ones are random, which folds long keys into a directory that
    stays smaller than the data.
    """

    picks: Ints  # (tables, bits)
    flips: Ints  # (bits,)
    starts: Ints  # (tables, bins + 1)
    rows: Ints  # (tables, n), bin by bin


def room_for(size: int) -> int:
    """The most rows that one query may gather from `size` codes. With more, a scan is the cheaper."""
    return size // 3 + 1024


def build_tables(codes: Words, tables: int, bits: int, random: np.random.Generator) -> Tables:
    shuffles = [random.permutation(BITS)[: BITS // bits * bits] for _ in range(tables // (BITS // bits) + 1)]
    picks = np.concatenate(shuffles)[: tables * bits].reshape(tables, bits).astype(np.int32)
    width = min(bits, max(len(codes).bit_length() - 3, 8))
    flips = np.append(1 << np.arange(width), random.integers(1, 1 << width, bits - width)).astype(np.int32)
    built = Tables(
        picks, flips, np.zeros((tables, 2**width + 1), np.int32), np.empty((tables, len(codes)), np.int32)
    )
    _fill_tables(codes, *built, np.empty(len(codes), np.int32))
    return built


@cache
def probe_order(bits: int) -> Longs:
    """Which of a key's bits to flip in each round, likeliest bin first (Lv et al., 2007).

    Bit i of an entry stands for the key's i-th least sure bit, so that one order serves every query.
    """
    ranks = np.arange(min(bits, 14))
    choices = np.arange(1 << len(ranks))
    return np.argsort((choices[:, None] >> ranks & 1) @ (ranks + 1.0) ** 1.3, kind="stable")[
        :MAX_ROUNDS
    ].copy()


@inlined
def _bin(codes: Words, row: int, picks: Ints, flips: Ints) -> int:
    key = 0
    for i in range(len(picks)):
        bit = np.uint32(picks[i])
        key ^= flips[i] & -(np.int64(codes[row, bit >> 6]) >> (bit & 63) & 1)
    return key


@kernel_without_gil
def _fill_tables(codes: Words, picks: Ints, flips: Ints, starts: Ints, rows: Ints, bins: Ints) -> None:
    for table in range(len(picks)):
        ends = starts[table]
        for row in range(len(codes)):
            bins[row] = _bin(codes, row, picks[table], flips)
        for row in range(len(codes)):
            ends[bins[row]] += 1
        for i in range(1, len(ends)):
            ends[i] += ends[i - 1]
        for row in range(len(codes) - 1, -1, -1):
            ends[bins[row]] -= 1
            rows[table, ends[bins[row]]] = row


@inlined
def trim(found: Ints, apart: Ints, first: int, end: int, cut: int) -> int:
    """Keep the rows within `cut`, and return where they now end."""
    kept = np.uint64(first)
    for i in range(np.uint64(first), np.uint64(end)):
        found[kept] = found[i]
        kept += np.uint64(apart[i] <= cut)
    return np.int64(kept)  # type: ignore[return-value]


@inlined
def differences(codes: Words, start: int, query: Any, sums: Any) -> Any:
    """A vector of how many bits each of the 32 codes from `start` on differs in. `sums` is scratch."""
    shift = splat(np.uint64(16))
    for i in range(8):  # four codes share each lane, 16 bits apiece, and so share the summing
        at = (start + 4 * i) * WORDS
        four = popcount(load(codes, at + 3 * WORDS) ^ query) << shift
        four = (four + popcount(load(codes, at + 2 * WORDS) ^ query)) << shift
        four = (four + popcount(load(codes, at + WORDS) ^ query)) << shift
        store(sums, 8 * i, four + popcount(load(codes, at) ^ query))
    return narrow(totals(sums, 0))


@inlined
def offer(found: Ints, apart: Ints, end: int, least: Longs, k: int, row: Any, count: int) -> int:
    """Add a row whose code differs in `count` bits to a shortlist, and return where that now ends."""
    found[np.uint64(end)], apart[np.uint64(end)] = row, count
    if count < least[k - 1]:
        keep(least, np.int64(count))
    return end + 1


@kernel_without_gil
def scan_codes(
    codes: Words, allowed: Longs, queries: Words, k: int, cuts: Longs, room: int, found: Ints, apart: Ints,
    spans: Longs, nearest: Longs,
) -> None:  # fmt: skip
    """Shortlist query q into `found[spans[q, 0]:spans[q, 1]]`. It reads `codes` in whole 32s."""
    sums, counts = square(splat(np.uint64(0))), square(splat(np.uint16(0)))
    for q in range(len(queries)):
        spans[q, 0] = spans[q, 1] = q * room
        for i in range(nearest.shape[1]):
            nearest[q, i] = UNMET
    for first in range(0, len(codes), 256):  # a block that stays in the first-level cache for all the queries
        for q in range(len(queries)):
            query, end, least = load(queries, q * WORDS), spans[q, 1], nearest[q]
            if end < 0 or end + 256 > (q + 1) * room:
                spans[q, 1] = -1
                continue
            for start in range(first, min(first + 256, len(codes)), 32):
                block = differences(codes, start, query, sums)
                hits = at_most(block, splat(np.uint16(cuts[least[k - 1]]))) & allowed[start >> 6] >> (
                    start & 32
                )
                store(counts, 0, block)
                while hits:
                    lane = lowest_bit(hits)
                    hits &= hits - 1
                    end = offer(found, apart, end, least, k, start + lane, counts[lane])
            spans[q, 1] = end
    for q in range(len(queries)):
        if spans[q, 1] >= 0:
            spans[q, 1] = trim(found, apart, spans[q, 0], spans[q, 1], cuts[nearest[q, k - 1]])


@kernel_without_gil
def probe_bins(
    codes: Words, unseen: Longs, picks: Ints, flips: Ints, starts: Ints, rows: Ints, order: Longs,
    queries: Words, sureness: Singles, k: int, cuts: Longs, rounds: Longs, budget: float, room: int,
    found: Ints, apart: Ints, spans: Longs, nearest: Longs, plans: Longs, bins: Longs,
) -> tuple[int, float]:  # fmt: skip
    """Shortlist as `scan_codes` does. Returns the number of codes compared, and the cost.

    A round probes one more bin in every table. A query takes `rounds[h]` of them, so it goes on for longer
    while its k-th code is far. `unseen` starts as the allowed rows, and is left so.
    """
    tables, bits = picks.shape
    compared, spent = 0, 0.0
    for q in range(len(queries)):
        query, least = load(queries, q * WORDS), nearest[q]
        for i in range(len(least)):
            least[i] = UNMET
        for table in range(tables):
            plans[table, -1] = _bin(queries, q, picks[table], flips)
        first = end = q * room
        done, cost, served = 0, 0.0, True
        while served and done < rounds[least[k - 1]]:
            if done == 1:  # order each key's flips by sureness
                for table in range(tables):
                    plan = plans[table, :16]
                    store(plan, 0, splat(1 << 62))
                    store(plan, 8, splat(1 << 62))
                    for i in range(bits):
                        keep(plan, np.int64(sureness[q, picks[table, i]] * 1e6) << 32 | flips[i])
            more = min(rounds[least[k - 1]] - done, done // 2 + 1, len(order) - done, len(bins) // tables)
            served = more > 0

            # Each stage prefetches what the next one reads, so that the cache misses overlap.
            for i in range(more):
                for table in range(tables):
                    key, chosen = plans[table, -1], order[done + i]
                    while chosen:
                        key ^= plans[table, lowest_bit(chosen)] & 0xFFFFFFFF
                        chosen &= chosen - 1
                    bins[i * tables + table, 0], bins[i * tables + table, 1] = table, key
                    prefetch(starts, table * starts.shape[1] + key)
            for i in range(more * tables):
                table, key = bins[i, 0], bins[i, 1]
                for j in range(starts[table, key], min(starts[table, key + 1], starts[table, key] + 64), 16):
                    prefetch(rows, table * rows.shape[1] + j)
            fresh = end
            for i in range(more * tables):
                table, key = bins[i, 0], bins[i, 1]
                listed = rows[table, starts[table, key] : starts[table, key + 1]]
                cost += PROBE_COST + ENTRY_COST * len(listed)
                if end + len(listed) > first + room or cost + FETCH_COST * (end - first) > budget:
                    served = False
                    break
                for j in range(len(listed)):
                    row = np.uint32(listed[j])
                    word, bit = unseen[row >> 6], row & 63
                    found[np.uint64(end)] = row
                    end += word >> bit & 1
                    unseen[row >> 6] = word & ~(1 << bit)
            for i in range(fresh, min(fresh + 32, end)):
                prefetch(codes, found[i] * WORDS)
            for i in range(fresh, end):
                prefetch(codes, found[np.uint64(min(i + 32, end - 1))] * WORDS)
                differing = total(popcount(load(codes, found[np.uint64(i)] * WORDS) ^ query))
                apart[np.uint64(i)] = differing
                if differing < least[k - 1]:
                    keep(least, differing)
            done += more

        for i in range(first, end):
            unseen[found[i] >> 6] |= 1 << (found[i] & 63)
        compared += end - first
        spent += cost + FETCH_COST * (end - first)
        spans[q, 0] = first
        spans[q, 1] = (
            trim(found, apart, first, end, cuts[least[k - 1]]) if served and least[k - 1] < UNMET else -1
        )
    return compared, spent
