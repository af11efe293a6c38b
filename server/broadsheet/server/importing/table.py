"""The one shape that every format is read into."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from broadsheet.model.errors import InvalidArgument

T = TypeVar("T")

#: A line's number, or words such as "row 3" where a format has no lines.
Place: TypeAlias = int | str
#: One cell for each column, or why the row cannot be read.
Row: TypeAlias = tuple[Place, Sequence[Any] | InvalidArgument]
#: Says how well some names would do as a header: 0 for not at all, and higher for better.
Fit: TypeAlias = Callable[[Sequence[str]], int]

#: How far down a header may stand.
HEADER_ROWS = 50


@dataclass(frozen=True)
class Table:
    """`rows` reads the file as it goes, and passes over empty rows."""

    format: str
    header: Sequence[str]
    rows: Iterator[Row]
    #: What was assumed in opening the file, for the report.
    notes: Counter[str] = field(default_factory=Counter)


def best_header(candidates: Iterable[tuple[Sequence[str], T]], fit: Fit) -> tuple[Sequence[str], T] | None:
    """The first of those that fit best. If none fits, the first of the widest, for a message to show."""
    return max(candidates, key=lambda each: (fit(each[0]), sum(map(bool, each[0]))), default=None)
