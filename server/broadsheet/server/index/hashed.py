"""A search through codes and bins, for one setting of LSH's parameters."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np

from .arrays import Doubles, Ints, Longs, Singles, Words, round_up, scratch
from .best import vacancies
from .families import BITS, Family
from .flat import Work
from .shortlist import MAX_ROUNDS, SCAN_COST, Tables, probe_bins, probe_order, room_for, scan_codes
from .subset import Subset

TUNED_K = 10  # a smaller k gets the same shortlist, so its recall is no lower
GROUP = 32  # queries that share one pass over the codes
COUNTS = np.arange(BITS + 2)


@lru_cache(maxsize=256)
def chance(k: int, size: int) -> float:
    """Were `size` codes random, the k-th nearest would seldom differ in fewer bits than this."""
    return BITS / 2 + sqrt(BITS / 4) * (NormalDist().inv_cdf(min(k / size, 0.5)) - 0.5)


def margin_units(usual: float, size: int) -> Doubles:
    """For each count of differing bits in a query's k-th code, how many bits one unit of margin is.

    It is the count's standard deviation, and more as the count goes from the `usual` one towards chance:
    there, many rows are almost as near as the neighbours, and noise reorders them more.
    """
    hardness = (COUNTS - usual) / max(chance(TUNED_K, size) - usual, 40)
    units: Doubles = np.sqrt(COUNTS * (1 - COUNTS / BITS) + 4) * np.clip(1 + 0.7 * hardness, 0.85, 1.7)
    return units


def in_bits(margins: Doubles) -> Longs:
    """For each count of differing bits, the count that lies its margin further."""
    return np.minimum(COUNTS + margins, BITS).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Hashed:
    """A query probes bins if there are tables. If it would take too long there, it scans all codes; and if
    its neighbours do not stand out even in those, it scans the vectors. So no answer is ever short."""

    points: Any
    family: Family
    codes: Words
    margins: Doubles  # how many bits past the k-th nearest code the shortlist goes, by that code's count
    tables: Tables | None = None
    effort: float = 0.0  # how many times over probing should expect to meet a code as far as the k-th
    probes: int | None = None  # or a fixed number of bins a table
    thrifty: bool = True  # whether to stop probing once a scan of all codes would be cheaper

    @cached_property
    def cuts(self) -> Longs:
        return in_bits(self.margins)

    @cached_property
    def rounds(self) -> Longs:
        """For each count of differing bits in the k-th code, how many rounds to probe."""
        assert self.tables is not None
        tables, bits = self.tables.picks.shape
        if self.probes is not None:
            return np.full(len(COUNTS), min(self.probes, len(probe_order(bits))))
        same_bin = np.maximum(1 - COUNTS / BITS, 1e-3) ** bits
        # Later bins are less likely: r rounds do about as well as r ** 0.7 first ones.
        needed = np.ceil((self.effort / tables / same_bin) ** (1 / 0.7))
        return np.clip(needed, 1, MAX_ROUNDS + 1).astype(np.int64)  # type: ignore[no-any-return]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.codes, *(self.tables or ())))

    def nearest(self, subset: Subset, vectors: Any, k: int, work: Work, probe: bool = True) -> Longs:
        """At least k sorted keys for each of the checked `vectors`."""
        if vectors.shape[0] > GROUP:
            groups = (vectors[at : at + GROUP] for at in range(0, vectors.shape[0], GROUP))
            return np.concatenate([self.nearest(subset, group, k, work) for group in groups])
        queries, depth = self.points.queries(vectors), max(k, TUNED_K)
        codes, sureness = self.family.hash(queries)
        probe = probe and self.tables is not None
        if probe:
            found, spans, kth = self.probe(subset, codes, sureness, depth, work)
        else:
            found, spans, kth = self.scan(subset, codes, depth, work)
        noise = chance(depth, subset.size)
        unserved = [q for q in range(len(codes)) if spans[q, 1] < 0 or kth[q] > noise]
        if unserved:
            spans[unserved] = 0
        best = vacancies(len(codes), k)
        ranked = self.points.rank(queries, found, spans, best, k, exact=False)
        if unserved and probe:
            best[unserved] = self.nearest(subset, vectors[unserved], k, work, probe=False)
        elif unserved:
            ranked += len(unserved) * subset.size
            best[unserved] = self.points.scan(self.points.queries(vectors[unserved]), subset.rows, k)
        work.ranked += ranked
        work.cost += ranked * self.points.row_cost
        return best

    def scan(self, subset: Subset, codes: Words, k: int, work: Work) -> tuple[Ints, Longs, Longs]:
        """Shortlists as rows and spans of them, and how many bits each k-th code differs in."""
        room, found, apart, spans, nearest = self._room(len(codes), k)
        scan_codes(self.codes, subset.bits, codes, k, self.cuts, room, found, apart, spans, nearest)
        work.candidates += subset.size * len(codes)
        work.scans += len(codes)
        work.cost += SCAN_COST * len(self.codes) * len(codes)
        return found, spans, nearest[:, k - 1]

    def probe(
        self, subset: Subset, codes: Words, sureness: Singles, k: int, work: Work
    ) -> tuple[Ints, Longs, Longs]:
        """As `scan`, from the bins."""
        assert self.tables is not None
        tables, bits = self.tables.picks.shape
        room, found, apart, spans, nearest = self._room(len(codes), k)
        budget = SCAN_COST * len(self.codes) if self.thrifty else np.inf
        compared, cost = probe_bins(
            self.codes, subset.bits.copy(), *self.tables, probe_order(bits), codes, sureness, k, self.cuts,
            self.rounds, budget, room, found, apart, spans, nearest, np.empty((tables, 17), np.int64),
            np.empty((max(tables, 256), 2), np.int64),
        )  # fmt: skip
        work.candidates += compared
        work.cost += cost
        return found, spans, nearest[:, k - 1]

    def _room(self, queries: int, k: int) -> tuple[int, Ints, Ints, Longs, Longs]:
        room = room_for(len(self.codes))
        found, apart = (scratch(name, queries * room, np.int32) for name in ("found", "apart"))
        spans, nearest = np.empty((queries, 2), np.int64), np.empty((queries, round_up(k, 8)), np.int64)
        return room, found, apart, spans, nearest
