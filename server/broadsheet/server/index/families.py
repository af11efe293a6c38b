"""Hash families. Each turns a vector into a code of 512 bits, of which nearer vectors share more.

A family is fitted to pairs of near neighbours, so that its bits change at the scale that matters. It also
says how sure each of a query's bits is: how far the query would have to move to flip it.
"""

from typing import Any, Protocol

import numpy as np

from broadsheet.server.jit import inlined, kernel_without_gil

from .arrays import Doubles, Ints, Longs, Singles, Words, aligned, round_up
from .dense import DensePoints, DenseQueries
from .sets import SetPoints, Sets
from .simd import at_most, hadamard, lesser, load, lowest_bit, splat, store

BITS = 512
WORDS = BITS // 64
CHUNK = 256  # rows hashed at a time, so that what is made on the way stays in cache
CELL = 10  # the width of a cell, in distances between neighbours
FEATURE_CELL = 5  # and for Manhattan, in their typical gap in one feature, up to twice that of strangers
DITHER = 0.25  # how far walls stray from the centre, in distances between neighbours


class Family(Protocol):
    def hash(self, queries: Any) -> tuple[Words, Singles]:
        """The codes, shape (queries, 8), and the sureness of each bit, shape (queries, 512)."""

    def hash_points(self) -> Words: ...


def fit_family(
    points: DensePoints | SetPoints, pairs: Longs, distances: Doubles, random: np.random.Generator
) -> Family:
    """The family for the points' metric. `pairs`, shape (2, m), are neighbouring rows at `distances`."""
    if isinstance(points, SetPoints):
        return SetFamily(points, distances, random)
    return CellFamily(points, pairs, random)


class CellFamily:
    """Quantised projections: each bit is the parity of the cell that one projection falls in.

    For cosine and the Euclidean metrics, the projections are those of a random rotation (Datar et al.,
    2004), made by three rounds of sign flips and Hadamard transforms. One wall of each passes near the
    data's centre. So where neighbours are far apart, as in text, the bits are those of orthogonal random
    hyperplanes; in tight clusters, further walls tell apart points that hyperplanes would not.

    For the dot product, they are the same, of vectors that `DensePoints.places` has brought to one length.

    For Manhattan, a projection is one feature, and the walls are shifted at random. Then the chance that
    a bit differs is proportional to the distance, which separates better than Cauchy projections do.
    """

    def __init__(self, points: DensePoints, pairs: Longs, random: np.random.Generator) -> None:
        self._points, dimension = points, points.place_width
        near, far = (points.places(points.vectors[rows]).astype(np.float64) for rows in pairs)
        gaps = np.abs(near - far)
        if points.metric.squared:
            size = max(BITS, 1 << (dimension - 1).bit_length())
            reach = _reach(np.linalg.norm(gaps, axis=1) / np.sqrt(size), 1e6)
            features = np.empty(0, np.int32)
            factors: Singles = random.choice(np.array([-1, 1], np.float32), (3, size)) / np.float32(
                np.sqrt(size)
            )
            factors[0] /= CELL * reach
            shifts: Doubles = random.normal(0, DITHER / CELL if reach < 1e6 else 0, BITS)
        else:
            size = round_up(dimension, BITS)
            strangers = np.abs(near - np.roll(near, 1, axis=0))
            width = min(FEATURE_CELL * _reach(_typical(gaps), 50), 2 * _reach(_typical(strangers), 50))
            features = np.resize(random.permutation(dimension), size).astype(np.int32)
            # Cells differ in width, or points a whole number of them apart would look alike.
            widths = width * size / BITS * random.uniform(0.8, 1.25, (1, size))
            factors = (1 / widths).astype(np.float32)
            # The walls on one feature are spread evenly, which takes noise out of the count.
            turns = np.arange(size) // dimension / -(-size // dimension)
            shifts = random.random(dimension)[features] + turns
        # The farthest tenth is left out, so that an outlier cannot drag every wall away.
        middle = np.argsort(np.abs(near - np.median(near, axis=0)).sum(axis=1))[: len(near) * 9 // 10 + 1]
        centre = near[middle].mean(axis=0).astype(np.float32)
        self.projections = size
        #: The last arguments of `hash_cells`.
        self.hashing = centre, factors, features, shifts.astype(np.float32)

    def hash(self, queries: DenseQueries) -> tuple[Words, Singles]:
        count = len(queries.places)
        codes, sureness = np.empty((count, WORDS), np.uint64), np.empty((count, BITS), np.float32)
        self._hash(queries.places, codes, sureness)
        return codes, sureness

    def hash_points(self) -> Words:
        codes, sureness = aligned((self._points.size, WORDS), np.uint64), np.empty((CHUNK, BITS), np.float32)
        for at in range(0, len(codes), CHUNK):
            self._hash(self._points.places(self._points.vectors[at : at + CHUNK]), codes[at:], sureness)
        return codes

    def _hash(self, places: Singles, codes: Words, sureness: Singles) -> None:
        hash_cells(places, codes, sureness, np.empty(self.projections, np.float32), *self.hashing)


class SetFamily:
    """For Jaccard, one bit of each of 512 MinHashes (Li and König, 2010). For Hamming, bit sampling.

    A single sampled feature is nearly always absent from a sparse set, so each bit is the parity of a
    sample, sized so that neighbours differ in about a fifth of the bits (Kushilevitz et al., 1998).
    """

    def __init__(self, points: SetPoints, distances: Doubles, random: np.random.Generator) -> None:
        self._points = points
        self._salts = random.integers(2**32, size=BITS, dtype=np.uint32) | np.uint32(1)
        self._share = 0.0 if points.metric.name == "jaccard" else 0.35 / _reach(distances, 4)

    def hash(self, queries: Sets) -> tuple[Words, Singles]:
        codes = self._hash(queries)
        return codes, np.zeros((len(codes), BITS), np.float32)

    def hash_points(self) -> Words:
        return self._hash(self._points.sets)

    def _hash(self, sets: Sets) -> Words:
        codes = aligned((len(sets.sizes), WORDS), np.uint64)
        _hash_sets(sets, self._salts, self._share, codes, np.empty(BITS, np.uint32))
        return codes


def _reach(distances: Doubles, otherwise: float) -> float:
    """A distance that most neighbours are within. Copies say nothing about scale, so they are left out."""
    apart = distances[distances > 1e-4]
    return float(np.quantile(apart, 0.9)) if len(apart) else otherwise


def _typical(gaps: Doubles) -> Doubles:
    """For each row, the size of the gaps that make up most of their sum."""
    return np.square(gaps).sum(axis=1) / np.maximum(gaps.sum(axis=1), 1e-30)  # type: ignore[no-any-return]


@inlined
def _rotate(values: Singles, signs: Singles) -> None:
    for at in range(0, len(values), 32):
        a, b = (
            hadamard(load(values, at) * load(signs, at)),
            hadamard(load(values, at + 16) * load(signs, at + 16)),
        )
        store(values, at, a + b)
        store(values, at + 16, a - b)
    span = 32
    while span < len(values):
        for first in range(0, len(values), 2 * span):
            for at in range(first, first + span, 16):
                a, b = load(values, at), load(values, at + span)
                store(values, at, a + b)
                store(values, at + span, a - b)
        span *= 2


@kernel_without_gil
def hash_cells(
    places: Singles, codes: Words, sureness: Singles, values: Singles, centre: Singles, factors: Singles,
    features: Ints, shifts: Singles,
) -> None:  # fmt: skip
    """Project by picking `features`, or by rotating if there are none. `factors` scale to cell widths."""
    half = np.float32(0.5)
    for row in range(len(places)):
        if len(features):
            for i in range(len(features)):
                feature = np.uint32(features[i])
                values[i] = (places[row, feature] - centre[feature]) * factors[0, i]
        else:
            for at in range(0, len(values), 16):
                store(values, at, splat(np.float32(0)))
            for j in range(len(centre)):
                values[j] = places[row, j] - centre[j]
            for turn in range(len(factors)):
                _rotate(values, factors[turn])
        for word in range(WORDS):
            codes[row, word] = 0
        for at in range(0, BITS, 16):
            store(sureness, row * BITS + at, splat(half))
        for i in range(len(shifts)):  # where in its pair of cells each value lies, from 0 to 1
            turns = (values[i] + shifts[i]) * half
            values[i] = turns - np.floor(turns)
        for at in range(0, len(shifts), 16):  # past 512, projections fold onto the same bits
            phase, bit = load(values, at), at % BITS
            codes[row, bit // 64] ^= np.uint64(at_most(phase, splat(half)) << bit % 64)
            from_ends = lesser(phase, splat(np.float32(1)) - phase)
            from_walls = lesser(from_ends, splat(half) - from_ends)
            store(sureness, row * BITS + bit, lesser(load(sureness, row * BITS + bit), from_walls))


@inlined
def _scramble(number: int) -> Any:
    """32 well-mixed bits, by the finaliser of MurmurHash3."""
    number = (number ^ number >> 16) * 0x85EBCA6B & 0xFFFFFFFF
    number = (number ^ number >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    return number ^ number >> 16


@kernel_without_gil
def _hash_sets(sets: Sets, salts: Any, share: float, codes: Words, state: Any) -> None:
    """MinHash if `share` is 0; otherwise the parity of samples that each take this share of the features."""
    threshold = np.uint32(min(share, 0.5) * 2**32)
    for row in range(len(codes)):
        for i in range(BITS):
            state[i] = 0 if share else 0xFFFFFFFF
        for at in range(sets.starts[row], sets.starts[row + 1]):
            word = np.int64(sets.words[at])
            while word:
                member = sets.places[at] * 64 + lowest_bit(word)
                feature = np.uint32(_scramble((member + salts[0]) & 0xFFFFFFFF))
                word &= word - 1
                if share:
                    for i in range(BITS):
                        state[i] ^= np.uint32(np.uint32(feature * salts[i]) < threshold) << 8
                else:
                    for i in range(BITS):
                        state[i] = min(state[i], np.uint32(feature * salts[i]))
        for i in range(BITS):
            codes[row, i >> 6] |= np.uint64(state[i] >> 8 & 1) << np.uint64(i & 63)
