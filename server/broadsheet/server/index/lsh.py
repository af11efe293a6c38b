"""Locality-sensitive hashing: approximate search that tunes itself to a recall target."""

from numbers import Real
from typing import Any

import numpy as np

from broadsheet.model.errors import InvalidArgument

from .arrays import Longs
from .checks import check_whole
from .flat import Index, Work
from .hashed import TUNED_K, Hashed
from .learned import LearnedBins
from .metrics import Vectors, Weights
from .points import Points
from .shortlist import MAX_ROUNDS
from .subset import Subset
from .tuning import Tuner

WORTH_HASHING = 1000  # vectors; fewer are too few to tune on, and scanning them takes microseconds


def check_options(recall: Any, tables: Any, bits: Any, probes: Any, seed: Any) -> None:
    if not isinstance(recall, Real) or not 0 < float(recall) <= 1:
        raise InvalidArgument(f"recall: expected a number above 0 and at most 1, but got {recall!r}")
    check_whole(seed, "seed", 0)
    for field, value, least, most in (
        ("tables", tables, 0, 256),
        ("bits", bits, 1, 64),
        ("probes", probes, 1, MAX_ROUNDS),
    ):
        if value is not None:
            check_whole(value, field, least, most)
    if tables == 0 and (bits or probes):
        raise InvalidArgument("tables: 0 tables scans all codes, so bits and probes do not apply")


class LSH(Index):
    """Every vector has a 512-bit code. Bins hold the codes that are near one centre, or agree on some bits.

    A search gathers rows from the query's bin and its neighbours, or from all the codes where that is
    cheaper; keeps those whose whole code is near; and ranks them by true distance.
    """

    kind = "lsh"
    approximate = True
    rare_share = 1 / 20

    def __init__(
        self,
        vectors: Vectors | Points,
        metric: str = "cosine",
        recall: float = 0.95,
        seed: int = 0,
        *,
        weights: Weights = None,
        tables: int | None = None,
        bits: int | None = None,
        probes: int | None = None,
    ) -> None:
        """Index a copy of `vectors`, shape (n, d), so that unseen queries find `recall` of their neighbours.

        `tables`, `bits` (of a table's key) and `probes` (bins a table) are tuned unless given. Giving any
        of them makes the index use hash tables, except that `tables=0` makes it scan all codes. With `probes`
        given, the target may be out of reach. A `recall` of 1 is met by exact search.
        """
        check_options(recall, tables, bits, probes, seed)
        super().__init__(vectors, metric, weights=weights)
        self.tuned_on: Longs = np.empty(0, np.int64)  # the rows that tuning used as queries
        self.hashed: Hashed | LearnedBins | None = None
        self.tables = self.bits = 0
        automatic = (tables, bits, probes) == (None, None, None)
        if len(self) > (WORTH_HASHING if automatic else 4 * TUNED_K) and (recall < 1 or probes):
            tuner = Tuner(self.points, self.everything, recall, seed)
            self.tuned_on, self.hashed = tuner.sample, tuner.tune(tables, bits, probes)
            self.mode = (
                "probed bins"
                if isinstance(self.hashed, LearnedBins) or self.hashed.tables
                else "scanned all codes"
            )
            if self.hashed.tables:
                self.tables, self.bits = self.hashed.tables.picks.shape

    @property
    def nbytes(self) -> int:
        return super().nbytes + (self.hashed.nbytes if self.hashed else 0)

    def _nearest(self, subset: Subset, queries: Any, k: int, alpha: float, work: Work) -> Longs:
        few_match = subset.size < min(WORTH_HASHING, len(self) / 2)
        if self.hashed is None or few_match or subset.size <= 4 * max(k, TUNED_K):
            return self._scan(subset, queries, k, work)
        return self.hashed.nearest(subset, queries, k, work)
