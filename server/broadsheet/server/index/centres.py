"""Bins that are learned from the codes: each holds the codes that are nearest to one centre.

Text vectors have neighbours almost as far away as strangers, so neighbours seldom agree on the few bits that
key a hash table. They do lie near the same centres, by all 512 bits. The centres come from k-means on the
codes, with the majority of each bit for a mean. The codes are stored bin by
bin, and a probe reads a bin as fast as a scan would.
"""

from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Ints, Longs, Words, aligned, round_up
from .families import BITS, WORDS
from .shortlist import UNMET, differences, offer, trim
from .simd import at_most, load, lowest_bit, prefetch, splat, square, store

MAX_CENTRES = 4096
TRAINING_CODES = 40  # for each centre
TRAINING_ROUNDS = 3
BAND = 6  # bits; bins whose centres are this alike in distance are probed in any order
CHUNK = 256  # codes compared with the centres at a time


class Centres(NamedTuple):
    codes: Words  # (bins, 8)
    starts: Ints  # (bins + 1,)
    rows: Ints  # (n,), bin by bin


def learn_centres(codes: Words, training: Longs, random: np.random.Generator) -> Centres:
    """About 2√n centres, learned from the rows `training`, with every row in the bin of its nearest."""
    count = min(2 * isqrt(len(codes)), MAX_CENTRES, len(training))
    sample = codes[random.choice(training, min(TRAINING_CODES * count, len(training)), replace=False)]
    centres = aligned((count, WORDS), np.uint64)
    centres[:] = sample[:count]
    for _ in range(TRAINING_ROUNDS):
        _move_to_majority(centres, sample, _nearest(centres, sample), np.zeros((count, BITS), np.int32))
    bins = _nearest(centres, codes)
    starts = np.append(0, np.cumsum(np.bincount(bins, minlength=count)))
    return Centres(centres, starts.astype(np.int32), np.argsort(bins, kind="stable").astype(np.int32))


def bits_apart(centres: Words, codes: Words) -> NDArray[np.uint16]:
    """How many bits each code differs in from each centre, shape (codes, centres)."""
    table = np.empty((len(codes), round_up(len(centres), 32)), np.uint16)
    _compare(centres, codes, table)
    return table[:, : len(centres)]


def _nearest(centres: Words, codes: Words) -> NDArray[np.int16]:
    parts = (bits_apart(centres, codes[at : at + CHUNK]).argmin(axis=1) for at in range(0, len(codes), CHUNK))
    return np.concatenate(list(parts)).astype(np.int16)


@kernel_without_gil
def _compare(centres: Words, codes: Words, table: NDArray[np.uint16]) -> None:
    sums = square(splat(np.uint64(0)))
    for row in range(len(codes)):
        for start in range(0, len(centres), 32):
            store(table[row], start, differences(centres, start, load(codes, row * WORDS), sums))


@kernel_without_gil
def _move_to_majority(centres: Words, codes: Words, bins: NDArray[np.int16], votes: Ints) -> None:
    """A bit on which a centre's codes are evenly split stays as it is."""
    for row in range(len(codes)):
        tally = votes[bins[row]]
        for word in range(WORDS):
            bits = np.int64(codes[row, word])
            for bit in range(64):
                tally[np.uint64(64 * word + bit)] += 2 * (bits >> bit & 1) - 1
    for centre in range(len(centres)):
        for bit in range(BITS):
            mask = np.uint64(1) << np.uint64(bit & 63)
            if votes[centre, bit] > 0:
                centres[centre, bit >> 6] |= mask
            elif votes[centre, bit] < 0:
                centres[centre, bit >> 6] &= ~mask


@inlined
def _closest(centres: Words, query: Any, gaps: NDArray[np.uint16], sums: Any) -> int:
    """Fill `gaps` with the query's distance from each centre, padded to a whole vector; give the least."""
    for start in range(0, len(centres), 32):
        store(gaps, start, differences(centres, start, query, sums))
    store(gaps, len(centres), splat(np.uint16(UNMET)))
    closest = np.uint16(UNMET)
    for centre in range(len(centres)):
        closest = min(closest, gaps[centre])
    return np.int64(closest)  # type: ignore[return-value]


@inlined
def _reach(kth: int, closest: int, reaches: Longs) -> int:
    """The farthest centre worth probing: some way past both the k-th code so far and the nearest centre."""
    return min(max(kth, closest) + reaches[kth], BITS)


@kernel_without_gil
def probe_centres(
    code: Words, allowed: Longs, k: int, least: Longs, found: Ints, apart: Ints, gaps: NDArray[np.uint16],
    codes: Words, centres: Words, starts: Ints, rows: Ints, reaches: Longs, cuts: Longs,
) -> tuple[int, int]:  # fmt: skip
    """Shortlist one query into `found`, as `scan_codes` does, from `codes` that lie bin by bin.

    It probes bins, nearest centre first, as far as `_reach` says. Returns where the shortlist ends, or -1 if
    it does not fit, and the number of codes compared.
    """
    query, sums, counts = load(code, 0), square(splat(np.uint64(0))), square(splat(np.uint16(0)))
    for i in range(len(least)):
        least[i] = UNMET
    closest = _closest(centres, query, gaps, sums)
    end, compared, probed = 0, len(centres), closest - 1  # all centres within `probed` bits have been
    while probed < _reach(least[k - 1], closest, reaches):
        reach, listed = min(probed + BAND, _reach(least[k - 1], closest, reaches)), len(found)
        for start in range(0, len(centres), 32):  # the band's bins are listed at the far end of `found`
            block = load(gaps, start)
            hits = at_most(block, splat(np.uint16(reach))) & at_most(splat(np.uint16(probed + 1)), block)
            while hits:
                listed -= 1
                found[listed] = start + lowest_bit(hits)
                hits &= hits - 1
        for i in range(listed, len(found)):
            first, last = starts[found[i]], starts[found[i] + 1]
            following = starts[found[min(i + 1, len(found) - 1)]]
            if end + last - first > len(found) - len(centres):
                return -1, compared
            for start in range(first, last, 32):
                ahead = start + 32 if start + 32 < last else following
                prefetch(rows, ahead)
                prefetch(rows, ahead + 16)
                for line in range(32):
                    prefetch(codes, (ahead + line) * WORDS)
                block = differences(codes, start, query, sums)
                hits = at_most(block, splat(np.uint16(cuts[least[k - 1]]))) & (1 << min(last - start, 32)) - 1
                store(counts, 0, block)
                while hits:
                    lane = lowest_bit(hits)
                    hits &= hits - 1
                    row = np.uint32(rows[np.uint64(start + lane)])
                    if allowed[row >> 6] >> (row & 63) & 1:
                        end = offer(found, apart, end, least, k, row, counts[lane])
            compared += last - first
        probed = reach
    return trim(found, apart, 0, end, cuts[least[k - 1]]), compared
