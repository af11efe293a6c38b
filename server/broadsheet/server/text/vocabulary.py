"""The terms that a fit saw, and how many documents had each."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from broadsheet.server.text.hashing import Floats, Keys
from broadsheet.server.text.terms import Terms

Rows = NDArray[np.intp]


def _find(table: Keys, keys: Keys) -> Rows:
    """Each key's place in the sorted `table`, or -1."""
    if not len(table):
        return np.full(len(keys), -1)
    places = np.minimum(np.searchsorted(table, keys), len(table) - 1)
    return np.where(table[places] == keys, places, -1)


@dataclass(frozen=True)
class Vocabulary:
    """Every token, and every pair that two documents share. Row -1 stands for all unknown terms."""

    size: int  # documents counted
    key: Keys  # ascending
    bare: Keys
    frequency: NDArray[np.int32]  # documents that have the term

    @classmethod
    def of(cls, counted: Sequence[Terms]) -> "Vocabulary":
        """Count the documents of all the chunks."""
        key, frequency = np.unique(np.concatenate([terms.key for terms in counted]), return_counts=True)
        bare, kept = np.zeros_like(key), frequency > 1
        for terms in counted:
            rows = np.searchsorted(key, terms.key)
            bare[rows] = terms.bare
            kept[rows[~terms.pair]] = True
        size = sum(terms.size for terms in counted)
        return cls(size, key[kept], bare[kept], frequency[kept].astype(np.int32))

    def rows(self, keys: Keys) -> Rows:
        """The row of each term."""
        return _find(self.key, keys)

    def usual_rows(self, bare: Keys) -> Rows:
        """The row of each term's commonest spelling: "duong sat" gives that of "đường sắt"."""
        table, rows = self._spellings
        return rows[_find(table, bare)]

    @cached_property
    def _spellings(self) -> tuple[Keys, Rows]:
        commonest_first = np.argsort(-self.frequency, kind="stable")
        table, first = np.unique(self.bare[commonest_first], return_index=True)
        return table, np.append(commonest_first[first], -1)

    @cached_property
    def rarity(self) -> Floats:
        """Inverse document frequency by row, scaled so that an unknown term has 1."""
        # Imagined further documents without any of the terms keep a tiny collection from ruling a term out.
        size = self.size + 10
        return np.asarray(np.log(size / np.append(self.frequency, 1)) / np.log(size), np.float32)
