"""A search of dense vectors through the learned bins of `centres.py`.

Its steps take a microsecond or two each, less than a call from Python does, so one kernel makes them all.
"""

import threading
from typing import Any

import numpy as np

from broadsheet.server.jit import kernel_without_gil

from .arrays import Doubles, Floats, Longs, Words, aligned, round_up, scratch
from .best import VACANT
from .centres import Centres, probe_centres
from .dense import DensePoints
from .families import BITS, WORDS, CellFamily, hash_cells
from .flat import Work
from .grid import normalise, place, rank
from .hashed import TUNED_K, chance, in_bits
from .shortlist import SCAN_COST, room_for
from .subset import Subset


class LearnedBins:
    """A query whose neighbours do not stand out in the codes scans the vectors, so no answer is short."""

    tables = None

    def __init__(
        self,
        points: DensePoints,
        family: CellFamily,
        codes: Words,
        centres: Centres,
        margins: Doubles,
        reaches: Doubles,
    ) -> None:
        """`margins` and `reaches` say how much further the shortlist and the probing go, by the k-th code."""
        self._points, self._family, self._centres = points, family, centres
        self.codes = np.take(codes, centres.rows, axis=0, out=aligned(codes.shape, np.uint64), mode="clip")
        probing = (self.codes, *centres, reaches.astype(np.int64), in_bits(margins))
        self._steps = points.metric.name == "cosine", points.placing, family.hashing, probing, points.ranking
        self._local = threading.local()

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.codes, *self._centres))

    def nearest(self, subset: Subset, vectors: Floats, k: int, work: Work) -> Longs:
        """At least k sorted keys for each of the checked `vectors`."""
        depth = max(k, TUNED_K)
        lists = np.empty((len(vectors) + 1, round_up(depth, 8)), np.int64)
        memory = getattr(self._local, "memory", None) or self._memory()
        compared, ranked, unserved = _search(
            vectors, subset.bits, k, depth, chance(depth, subset.size), lists, memory, *self._steps
        )
        best = lists[:-1]
        if unserved:
            left = best[:, 0] == VACANT
            best[left, :k] = self._points.scan(self._points.queries(vectors[left]), subset.rows, k)[:, :k]
            ranked += unserved * subset.size
        work.candidates += compared
        work.ranked += ranked
        work.cost += SCAN_COST * compared + ranked * self._points.row_cost
        return best

    def _memory(self) -> tuple[Any, ...]:
        """What this thread works on one query in, as `_search` names it."""
        dimension, room = self._points.dimension, room_for(len(self.codes))
        self._local.memory = memory = (
            np.empty((1, dimension)),
            *self._points.queries(np.ones((1, dimension), np.float32))[1:],
            np.empty((1, WORDS), np.uint64),
            np.empty((1, BITS), np.float32),
            np.empty(self._family.projections, np.float32),
            np.empty(len(self._centres.codes) + 32, np.uint16),
            np.zeros((1, 2), np.int64),
            scratch("found", room, np.int32)[:room],
            scratch("apart", room + 16, np.int32),
        )
        return memory


@kernel_without_gil
def _search(
    vectors: Floats, allowed: Longs, k: int, depth: int, noise: float, lists: Longs, memory: Any,
    cosine: bool, placing: Any, hashing: Any, probing: Any, ranking: Any,
) -> tuple[int, int, int]:  # fmt: skip
    """Fill `lists[q]` for each query; the last list is scratch. An unserved query's list stays vacant.

    Returns the codes compared, the rows ranked and the queries unserved.
    """
    wide, places, cells, slack, code, sureness, values, centre_gaps, span, found, apart = memory
    spare = lists[-1]
    compared = ranked = unserved = 0
    for q in range(len(vectors)):
        for i in range(len(spare)):
            lists[q, i] = VACANT
        place(vectors[q : q + 1], places, cells, slack, *placing)
        hash_cells(places, code, sureness, values, *hashing)
        span[0, 1], count = probe_centres(code, allowed, depth, spare, found, apart, centre_gaps, *probing)
        compared += count
        if span[0, 1] < 0 or spare[depth - 1] > noise:
            unserved += 1
            continue
        for j in range(vectors.shape[1]):
            wide[0, j] = vectors[q, j]
        if cosine:
            normalise(wide)
        ranked += rank(False, wide, cells, slack, found, span, lists[q : q + 1], k, apart, spare, *ranking)
    return compared, ranked, unserved
