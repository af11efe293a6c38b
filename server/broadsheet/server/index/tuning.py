"""Tune LSH to a recall target, on a sample of its own vectors whose true neighbours are found exactly.

Costs are counted, not timed, so one seed always gives the same index.
"""

from bisect import bisect_left
from dataclasses import replace
from typing import Any

import numpy as np

from .arrays import Doubles, Longs, Mask
from .best import unpack
from .centres import bits_apart, learn_centres
from .families import BITS, CellFamily, fit_family
from .flat import Work
from .hashed import COUNTS, GROUP, TUNED_K, Hashed, margin_units
from .learned import LearnedBins
from .shortlist import FETCH_COST, PROBE_COST, SCAN_COST, build_tables
from .subset import Subset

SAMPLE = 640
AUDIT_QUERIES = 200  # the margin lets a check on this few pass, short of a three-sigma accident
MARGINS = np.arange(0, 8, 0.05)
EFFORTS = 1.25 ** np.arange(-4, 22)
REACHES = np.arange(0, 12, 0.05)
UNUSUAL_REACH = 3.0  # bits, for each bit by which a query's k-th code is farther than nearly all the sample's
BINS_SHARE = 0.5  # of the allowed misses may lie in learned bins that are not probed
WORTH_PROBING = 0.7  # of the cost without them, since bins take memory, and a scan gains more from batches


class Tuner:
    """Each sampled vector asks for one neighbour more than the tuned k, since it finds itself first."""

    def __init__(self, points: Any, everything: Subset, recall: float, seed: int) -> None:
        self._points, self._everything, self._allowance = points, everything, 1 - recall
        self._random = np.random.default_rng(seed)
        self.sample = np.sort(
            self._random.choice(points.size, min(SAMPLE, points.size // 2 + 1), replace=False)
        )
        self._vectors, self._k = points.vectors[self.sample], min(TUNED_K + 1, points.size)
        queries = points.queries(self._vectors)
        self._truth, rows = unpack(points.scan(queries, everything.rows, self._k), self._k)
        self._neighbours = rows[:, 1:]
        pairs = np.stack([self.sample, rows[:, -1]])
        family = fit_family(points, pairs, points.metric.distances(self._truth[:, -1]), self._random)
        self._base = Hashed(points, family, family.hash_points(), margins=np.zeros(BITS + 2))
        self._codes = codes = family.hash(queries)[0]
        groups = np.array_split(codes, -(-len(codes) // GROUP))
        self._kth: Longs = np.concatenate(
            [self._base.scan(everything, group, self._k, Work())[2] for group in groups]
        )
        self._kth = np.minimum(self._kth, BITS)
        differing = np.unpackbits(
            (self._base.codes[self._neighbours] ^ codes[:, None]).view(np.uint8), axis=2
        ).sum(axis=2)
        self._units = margin_units(float(np.median(self._kth)), points.size)
        # The margin that each true neighbour needs in order to be shortlisted.
        self._lags = (differing - self._kth[:, None]) / self._units[self._kth, None]

    def tune(self, tables: int | None, bits: int | None, probes: int | None) -> Hashed | LearnedBins:
        """The cheapest search that meets the target. A parameter that is given is kept, and forces tables."""
        scanning = replace(self._base, margins=self._margins(self._allowance))
        if tables == 0:
            return scanning
        forced = (tables, bits, probes) != (None, None, None)
        best: Hashed | LearnedBins = scanning
        least = np.inf
        if not forced:
            best, compared = self._with_centres() or (scanning, self._points.size)
            if self._least_probing_cost() > WORTH_PROBING * SCAN_COST * compared:
                return best
            least = WORTH_PROBING * self._try(best)[1]
        margins, previous = self._margins(self._allowance / 2), np.inf
        shortest = max(self._points.size.bit_length() - 6, 4)
        for length in [bits] if bits else range(shortest, shortest + 16, 2):
            built = build_tables(self._base.codes, tables or self._affordable_tables(), length, self._random)
            probing = replace(self._base, margins=margins, tables=built, probes=probes, thrifty=not forced)
            probing, meets, cost = self._least_effort(probing)
            if (meets and cost < least) or (forced and best is scanning):
                best, least = probing, cost if meets else np.inf
            if cost > previous or not meets:
                break
            previous = cost
        return best

    def _enough(self, misses: Doubles, allowance: float) -> bool:
        """Whether these shares of missed neighbours, one a query, leave room for queries not yet seen."""
        error = 3 * misses.std() * np.sqrt(1 / AUDIT_QUERIES + 1 / len(misses))
        return bool(misses.mean() <= min(allowance - error, allowance / 2))

    def _least(self, choices: Doubles, lags: Doubles, allowance: float, lost: Mask | bool = False) -> float:
        """The first of `choices` that covers enough of the neighbours' `lags`. Those `lost` are misses."""
        at = bisect_left(
            choices, True, key=lambda c: self._enough(np.mean((lags > c) | lost, axis=1), allowance)
        )
        return float(choices[at]) if at < len(choices) else BITS

    def _margins(self, allowance: float, lost: Mask | bool = False) -> Doubles:
        return self._units * self._least(MARGINS, self._lags, allowance, lost)

    def _with_centres(self) -> tuple[LearnedBins, float] | None:
        """A search of learned bins, and how many codes a query compares; None if they would spare too few."""
        codes, family = self._base.codes, self._base.family
        if not isinstance(family, CellFamily):
            return None
        centres = learn_centres(codes, np.delete(np.arange(len(codes)), self.sample), self._random)
        sizes, bins = np.diff(centres.starts), np.empty(len(codes), np.int32)
        bins[centres.rows] = np.repeat(np.arange(len(sizes)), sizes)
        gaps = bits_apart(centres.codes, self._codes)
        start = np.maximum(self._kth, gaps.min(axis=1))[:, None]
        lags = (gaps - start) / self._units[
            self._kth, None
        ]  # the reach that each bin needs in order to be probed
        needed = np.take_along_axis(lags, bins[self._neighbours], axis=1)
        reach = self._least(REACHES, needed, BINS_SHARE * self._allowance)
        compared = len(sizes) + float(np.mean((lags <= reach) @ sizes))
        if compared > WORTH_PROBING * len(codes):
            return None
        margins = self._margins(self._allowance, needed > reach)
        # The sample says nothing of queries whose k-th code is farther than its own, so they look wider.
        unusual = COUNTS - np.quantile(self._kth, 0.98)
        reaches = np.maximum(reach * self._units, UNUSUAL_REACH * unusual)
        return LearnedBins(self._points, family, codes, centres, margins, reaches), compared

    def _try(self, hashed: Hashed | LearnedBins) -> tuple[bool, float]:
        """Whether it meets the target, and a query's mean cost."""
        work = Work()
        found, _ = unpack(hashed.nearest(self._everything, self._vectors, self._k, work), self._k)
        edge = self._truth[:, -1:]
        lost = np.sum(self._truth < edge, axis=1) - np.sum(found < edge, axis=1)
        misses = np.maximum(lost, np.sum(found > edge, axis=1)) / (self._k - 1)
        return self._enough(misses, self._allowance), work.cost / len(misses)

    def _least_effort(self, hashed: Hashed) -> tuple[Hashed, bool, float]:
        """Walk the ladder of efforts from the usual answer, since its top rungs are slow to try."""
        if hashed.probes is not None:
            return hashed, *self._try(hashed)
        rung = 9
        meets, cost = self._try(replace(hashed, effort=EFFORTS[rung]))
        while not meets and rung + 1 < len(EFFORTS):
            rung += 1
            meets, cost = self._try(replace(hashed, effort=EFFORTS[rung]))
        while meets and 0 < rung <= 9:
            still, lower = self._try(replace(hashed, effort=EFFORTS[rung - 1]))
            if not still or lower > 0.99 * cost:
                break
            rung, cost = rung - 1, lower
        return replace(hashed, effort=EFFORTS[rung]), meets, cost

    def _least_probing_cost(self) -> float:
        """A hopeful estimate, which saves building tables where they cannot pay."""
        bits = np.arange(4, 33)[:, None]
        probes = np.maximum(4 / np.maximum(1 - self._kth / BITS, 0.1) ** bits, self._affordable_tables())
        costs = probes * (PROBE_COST + FETCH_COST * np.maximum(self._points.size / 2.0**bits, 4))
        return float(np.minimum(costs, 2 * SCAN_COST * self._points.size).mean(axis=1).min())

    def _affordable_tables(self) -> int:
        """As many as keep the whole index within one and a half times the size of float32 vectors."""
        return int(np.clip((self._points.dimension - BITS // 8 - 2) // 5, 8, 32))
