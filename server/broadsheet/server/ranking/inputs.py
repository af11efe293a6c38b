"""What ranking is given: the articles and the events, as arrays. Times are float64 Unix seconds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import Floats, Ints, Mask
from broadsheet.server.ranking.jit import brief

KINDS = ("impression", "click", "like", "share", "hide")
IMPRESSION, CLICK, LIKE, SHARE, HIDE = range(len(KINDS))

VISIT_GAP = 1800.0
"""Seconds without a click that end a reader's visit."""


@dataclass(frozen=True, eq=False)
class Shelf:
    """The articles, indexed by slot. Slots and section codes mean something only inside one process."""

    ids: Sequence[str]
    slots: Mapping[str, int]
    vectors: Floats
    """Float32 (n, d); unit rows when `spherical`, and a zero row for an article with no vector."""
    sections: Ints
    """Int32 (n,) positions in `section_names`; -1 for none."""
    section_names: Sequence[str]
    born: Floats
    """Float64 (n,): the publication time, else that of the first event, else when it was stored."""
    spherical: bool

    def __len__(self) -> int:
        return len(self.born)

    def best(self, slots: Ints, scores: Floats, count: int) -> Ints:
        """Positions in `slots` of the `count` highest scores, best first. Ties go by id."""
        if len(slots) > max(4 * count, 512) and count:
            head = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            return head[self._ordered(slots[head], scores[head], count)]
        return self._ordered(slots, scores, count)

    def _ordered(self, slots: Ints, scores: Floats, count: int) -> Ints:
        order, ties = _descending(np.array(scores, np.float64), count)
        for start, end in ties.tolist():
            tied = order[start:end]
            ids = map(self.ids.__getitem__, slots[tied].tolist())
            tied[:] = [position for _, position in sorted(zip(ids, tied.tolist(), strict=True))]
        return order[:count]

    def newest(self, among: Mask, count: int) -> Ints:
        """Slots of the `count` newest articles in a mask, newest first."""
        slots = np.flatnonzero(among[: len(self)]).astype(np.int32)
        return slots[self.best(slots, self.born[slots], count)]


@brief
def _descending(scores: Floats, count: int) -> tuple[Ints, Ints]:
    """The positions by score, and the start and end of each tie that reaches into the first `count`.

    Shell's sort, which compiles many times as fast as the one that numba brings.
    """
    order, gap = np.zeros(len(scores), np.int64), 1
    for i in range(len(order)):
        order[i] = i
    while gap < len(order) // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, len(order)):
            moving, at = order[i], i
            while at >= gap and scores[order[at - gap]] < scores[moving]:
                order[at] = order[at - gap]
                at -= gap
            order[at] = moving
        gap //= 3
    ties, found, start = np.zeros((len(order) // 2, 2), np.int64), 0, 0
    for end in range(1, len(order) + 1):
        if end == len(order) or scores[order[end]] != scores[order[start]]:
            if end - start > 1 and start < count:
                ties[found, 0], ties[found, 1] = start, end
                found += 1
            start = end
    return order, ties[:found]


@dataclass(frozen=True, eq=False)
class Log:
    """Events as parallel arrays, in any order."""

    readers: Ints
    """Int32, numbered from 0."""
    articles: Ints
    """Int32 slots."""
    kinds: Ints
    """Int8 positions in `KINDS`."""
    times: Floats
    """Float64; NaN for imported history that has no time."""
    feeds: Ints
    """Int32; the events of one shown list share a code, and -1 is none."""

    def __post_init__(self) -> None:
        # One layout for each column, because the kernels are compiled anew for any other.
        for name, dtype in _COLUMNS.items():
            column = np.ascontiguousarray(given := getattr(self, name), dtype)
            if column.shape != (len(self.readers),):
                raise InvalidArgument(f"log: {name} has shape {column.shape}, not ({len(self.readers)},)")
            if column is not given or not column.flags.writeable:
                object.__setattr__(self, name, column if column.flags.writeable else column.copy())

    @classmethod
    def empty(cls) -> "Log":
        return cls(*(np.empty(0, dtype) for dtype in _COLUMNS.values()))

    def __len__(self) -> int:
        return len(self.readers)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Log":
        return Log(*(getattr(self, name)[rows] for name in _COLUMNS))

    def each(self) -> Iterator[tuple[int, int, float]]:
        """Every event's reader, slot and time."""
        return zip(self.readers.tolist(), self.articles.tolist(), self.times.tolist(), strict=True)

    @property
    def read(self) -> Mask:
        """Which events show that the article was read: clicks, likes and shares."""
        read: Mask = (self.kinds != IMPRESSION) & (self.kinds != HIDE)
        return read


_COLUMNS: dict[str, Any] = {
    "readers": np.int32,
    "articles": np.int32,
    "kinds": np.int8,
    "times": np.float64,
    "feeds": np.int32,
}
