"""What ranking is given: the articles and the events, as arrays. Times are float64 Unix seconds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.model.kinds import KINDS
from broadsheet.server.jit import kernel_with_gil
from broadsheet.server.ranking.arrays import Floats, Ints, Mask

KIND_CODES = {kind.name: code for code, kind in enumerate(KINDS)}
#: The columns of that table, by code.
WEIGHTS, SHOWN = np.array([kind.weight for kind in KINDS]), np.array([kind.shown for kind in KINDS])

VISIT_GAP = 1800.0
"""Seconds without a click that end a reader's visit."""
_FEW = 256


@dataclass(frozen=True, eq=False)
class ArticleTable:
    """The articles, indexed by row. Rows and section codes mean something only inside one process."""

    ids: Sequence[str]
    rows: Mapping[str, int]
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

    def best(self, rows: Ints, scores: Floats, count: int) -> Ints:
        """Positions in `rows` of the `count` highest scores, best first. Ties go by id."""
        if len(rows) > max(4 * count, _FEW) and count:
            head = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
            return head[self._ordered(rows[head], scores[head], count)]
        return self._ordered(rows, scores, count)

    def _ordered(self, rows: Ints, scores: Floats, count: int) -> Ints:
        scores = np.array(scores, np.float64)
        order = _descending(scores) if len(scores) <= _FEW else np.argsort(-scores)
        for start, end in _ties(scores, order, count).tolist():
            tied = order[start:end]
            ids = map(self.ids.__getitem__, rows[tied].tolist())
            tied[:] = [position for _, position in sorted(zip(ids, tied.tolist(), strict=True))]
        return order[:count]

    def newest(self, among: Mask, count: int) -> Ints:
        """Rows of the `count` newest articles in a mask, newest first."""
        rows = np.flatnonzero(among[: len(self)]).astype(np.int32)
        return rows[self.best(rows, self.born[rows], count)]


@kernel_with_gil
def _descending(scores: Floats) -> Ints:
    """An argsort of a few scores, by counting those above each. That has no branches to mispredict."""
    order, tied = np.zeros(len(scores), np.int64), np.zeros(len(scores), np.int64)
    for i in range(len(scores)):
        score, above = scores[i], 0
        for j in range(len(scores)):
            above += scores[j] > score
        order[above + tied[above]] = i
        tied[above] += 1
    return order


@kernel_with_gil
def _ties(scores: Floats, order: Ints, count: int) -> Ints:
    """The start and end, in `order`, of each tie that reaches into the first `count`."""
    ties, found, start = np.zeros((min(len(order), count), 2), np.int64), 0, 0
    while start < len(ties):
        end = start + 1
        while end < len(order) and scores[order[end]] == scores[order[start]]:
            end += 1
        ties[found, 0], ties[found, 1] = start, end
        found, start = found + (end - start > 1), end
    return ties[:found]


@dataclass(frozen=True, eq=False)
class Log:
    """Events as parallel arrays, in any order."""

    readers: Ints
    """Int32, numbered from 0."""
    articles: Ints
    """Int32 rows."""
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

    @classmethod
    def joined(cls, parts: Sequence["Log"]) -> "Log":
        if len(parts) <= 1:
            return parts[0] if parts else cls.empty()
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.readers)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Log":
        some = object.__new__(Log)  # its columns need no checking, which would cost more than taking a few
        vars(some).update({name: np.ascontiguousarray(column[rows]) for name, column in vars(self).items()})
        return some

    def each(self) -> Iterator[tuple[int, int, float]]:
        """Every event's reader, row and time."""
        return zip(self.readers.tolist(), self.articles.tolist(), self.times.tolist(), strict=True)

    @property
    def read(self) -> Mask:
        """Which events show that the article was read."""
        return (WEIGHTS > 0)[self.kinds]

    @property
    def shown(self) -> Mask:
        """Which events say only that the article was on view."""
        return SHOWN[self.kinds]


_COLUMNS: dict[str, Any] = {
    "readers": np.int32,
    "articles": np.int32,
    "kinds": np.int8,
    "times": np.float64,
    "feeds": np.int32,
}
