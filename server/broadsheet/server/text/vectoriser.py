"""What every vectoriser offers, and the stored form that they share."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats

FORMAT = 1
"""Raised whenever the same state would give other vectors, as a change to tokens, keys or weights does."""

Arrays = Mapping[str, NDArray[Any]]


class Vectoriser(ABC):
    """One fitted way to turn text into vectors. It never changes, and threads may share it."""

    kind: str
    dimension: int

    @abstractmethod
    def transform(self, documents: Sequence[Document]) -> Floats:
        """float32 (n, dimension) with unit rows; zero for a document with no term, section or tag."""

    @abstractmethod
    def queries(self, texts: Sequence[str]) -> Floats:
        """float32 (n, dimension) with unit rows to search the documents by; zero for a text with no term."""

    @abstractmethod
    def novelty(self, documents: Sequence[Document]) -> float:
        """The share of the documents' term weight that the fit never saw, from 0 to 1; 0 for no terms."""

    @abstractmethod
    def _state(self) -> Mapping[str, ArrayLike]:
        """The arrays that the constructor takes."""

    def to_bytes(self) -> bytes:
        """The state that `load` reads: a NumPy archive with no pickles."""
        archive = io.BytesIO()
        arrays: dict[str, Any] = {**self._state(), "format": FORMAT, "kind": self.kind}
        np.savez(archive, **arrays)
        return archive.getvalue()
