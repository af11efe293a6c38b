"""Finds rows by the values that filters and interests name."""

import threading
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from collections.abc import Set as AbstractSet
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from broadsheet.model import Filter
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.desk import composed
from broadsheet.server.newsroom import checks, limits

#: A name and one value of it, such as ("section", "sport") or ("metadata.region", "north").
Facet: TypeAlias = tuple[str, Hashable]
#: Each inner tuple must be met, by any one of its facets.
Demand: TypeAlias = tuple[tuple[Facet, ...], ...]
Mask: TypeAlias = NDArray[np.bool_]


def _plain(value: Any) -> bool:
    return len(value) <= limits.FILTER_TEXT if isinstance(value, str) else not isinstance(value, list | dict)


def _matched(value: Hashable) -> Hashable:
    return composed(value) if isinstance(value, str) else value


def metadata_facets(metadata: Mapping[str, Any]) -> Iterator[Facet]:
    """The top-level values, and the items of top-level lists, that a filter can match."""
    for key, values in metadata.items():
        for value in filter(_plain, values if isinstance(values, list) else [values]):
            # Wrapped, because Python takes True for 1.
            yield f"metadata.{key}", (value,) if isinstance(value, bool) else value


def demand_of(filter: Filter) -> Demand:
    """All of a filter but its times. Refuses one that is too large or could never match."""
    lists = {"section": filter.sections, "tag": filter.tags, "language": filter.languages}
    groups: list[tuple[Facet, ...]] = [
        tuple((name, value) for value in values) for name, values in lists.items() if values
    ]
    for key, values in filter.metadata.items():
        groups.append(tuple(metadata_facets({key: values})))
        if len(groups[-1]) != (len(values) if isinstance(values, list) else 1):
            raise InvalidArgument(
                f"filter.metadata: {checks.quoted(key)} must be a number, true, false, null or text of up "
                f"to {limits.FILTER_TEXT:,} characters, or a list of those"
            )
    checks.count("filter", [facet for group in groups for facet in group or [None]], limits.FILTER_VALUES)
    return tuple(groups)


@lru_cache(4096)
def _shared(facets: tuple[Facet, ...]) -> tuple[Facet, ...]:
    """An equal tuple that was seen lately, so that the articles of one section need not each hold one."""
    return facets


class Facets:
    """Each row's facets. A name is indexed when first asked for, since most metadata never is."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._of_row: list[tuple[Facet, ...]] = []
        self._names: set[str] = set()
        self._postings: dict[str, defaultdict[Hashable, set[int]]] = {}

    def set(self, row: int, facets: Iterable[Facet]) -> None:
        """Replaces a row's facets."""
        new = _shared(tuple(dict.fromkeys((name, _matched(value)) for name, value in facets)))
        with self._lock:
            self._of_row += [()] * (row + 1 - len(self._of_row))
            for name, value in self._of_row[row]:
                if name in self._postings:
                    self._postings[name][value].discard(row)
            self._of_row[row] = new
            for name, value in new:
                self._names.add(name)
                if name in self._postings:
                    self._postings[name][value].add(row)

    def mask(self, demand: Demand, size: int) -> Mask:
        """Which of the first `size` rows meet the demand."""
        met = np.ones(size, bool)
        for group in demand:
            any_of = np.zeros(size, bool)
            for facet in group:
                rows = self.rows(*facet)
                any_of[rows[rows < size]] = True
            met &= any_of
        return met

    def rows(self, name: str, value: Hashable) -> NDArray[np.int64]:
        """Those that have a facet, in no set order."""
        with self._lock:
            rows = self._indexed(name).get(_matched(value), ())
            return np.fromiter(rows, np.int64, len(rows))

    def values(self, name: str) -> list[Hashable]:
        """Those that some row has under a name."""
        with self._lock:
            return [value for value, rows in self._indexed(name).items() if rows]

    def _indexed(self, name: str) -> Mapping[Hashable, AbstractSet[int]]:
        if name in self._names and name not in self._postings:
            postings = self._postings[name] = defaultdict(set)
            for row, facets in enumerate(self._of_row):
                for facet in facets:
                    if facet[0] == name:
                        postings[facet[1]].add(row)
        return self._postings.get(name, {})
