"""The immutable pieces that a live index is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Doubles, Longs, Mask
from .flat import Index, Work
from .rows import Picked, Rows, by_id
from .subset import Subset


@dataclass(frozen=True, eq=False)
class Segment:
    """An index, who its rows are, and which of them have not been deleted or replaced since."""

    index: Index
    handles: Longs
    ids: NDArray[np.object_]
    by_handle: Longs  # the rows in order of handle
    alive: Subset

    @classmethod
    def of(cls, index: Index, rows: Rows) -> "Segment":
        return cls(index, rows.handles, rows.ids, np.argsort(rows.handles), index.everything)

    @cached_property
    def nbytes(self) -> int:
        return self.index.nbytes + sum(a.nbytes for a in (self.handles, self.ids, self.by_handle))

    def keeping(self, mask: Mask) -> "Segment":
        return Segment(self.index, self.handles, self.ids, self.by_handle, Subset(mask))

    def without(self, handles: Longs) -> "Segment":
        """This segment less the given handles; itself if it has none of them."""
        if not self.alive.size:
            return self
        rows = self.by_handle.take(np.searchsorted(self.handles, handles, sorter=self.by_handle), mode="clip")
        rows = rows[(self.handles[rows] == handles) & self.alive.mask[rows]]
        if not len(rows):
            return self
        mask = self.alive.mask.copy()
        mask[rows] = False
        return self.keeping(mask)


class Selection:
    """The handles that a search may return: those where `mask` is true. Handles past its end are left out.

    Reuse one across searches, since it remembers how it applies to each segment.
    """

    def __init__(self, mask: ArrayLike) -> None:
        self._mask = np.append(np.asarray(mask, np.bool_), False)
        self._subsets: WeakKeyDictionary[Segment, Subset] = WeakKeyDictionary()

    def within(self, segment: Segment) -> Subset:
        subset = self._subsets.get(segment)
        if subset is None:
            subset = Subset(self._mask.take(segment.handles, mode="clip") & segment.alive.mask)
            self._subsets[segment] = subset
        return subset


def eligible(segment: Segment, among: Selection | None) -> Subset:
    return segment.alive if among is None else among.within(segment)


def stored(segments: Sequence[Segment], among: Selection | None = None) -> tuple[Longs, Picked, Longs]:
    """The eligible rows of all `segments`: their handles, their vectors, and their places end to end."""
    taken = np.flatnonzero(np.concatenate([eligible(segment, among).mask for segment in segments]))
    handles = np.concatenate([segment.handles for segment in segments])
    return handles[taken], Picked([segment.index.points.vectors for segment in segments], taken), taken


def gather(segments: Sequence[Segment]) -> tuple[Rows, Longs]:
    """A copy of the living rows of all `segments`, and their places end to end."""
    handles, vectors, taken = stored(segments)
    ids = np.concatenate([segment.ids for segment in segments])[taken]
    order = by_id(ids, np.arange(len(ids)))
    return Rows(handles[order], ids[order], vectors[order]), taken[order]


def search(
    segments: Sequence[Segment],
    queries: Any,
    k: int,
    among: Selection | None,
    alpha: float,
    work: Work,
    exact: bool = False,
) -> list[tuple[Doubles, Longs]]:
    """The k nearest eligible handles of all `segments`, for each checked query, ties by id."""
    subsets = [(segment, eligible(segment, among)) for segment in segments]
    subsets = [pair for pair in subsets if pair[1].size] or subsets[:1]
    found = [
        (segment, *segment.index.among(subset, queries, k, alpha, work, exact)) for segment, subset in subsets
    ]
    if len(found) == 1:
        segment, distances, rows = found[0]
        return list(zip(distances, segment.handles[rows], strict=True))
    distances = np.concatenate([part for _, part, _ in found], axis=1)
    handles = np.concatenate([segment.handles[rows] for segment, _, rows in found], axis=1)
    ids = np.concatenate([segment.ids[rows] for segment, _, rows in found], axis=1)
    order = np.lexsort((ids, distances))[:, :k]
    return [(distances[q, nearest], handles[q, nearest]) for q, nearest in enumerate(order)]
