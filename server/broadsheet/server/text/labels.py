"""Sections and tags as directions, to be added to a document's text vector."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats, Keys, key_of, signs, unit
from broadsheet.server.text.tokens import plain

_TAGS_WEIGHT = 0.5  # all of a document's tags together, beside its section's 1
_MOST_SECTIONS = 1024


def _key(role: str, name: str) -> int:
    return key_of(f"{role}:{plain(name).strip().casefold()}")


def section_key(document: Document) -> int | None:
    """The key of the document's section, if it has one."""
    return _key("section", document.section) if document.section.strip() else None


def commonest_sections(documents: Sequence[Document]) -> Keys:
    """The keys of the sections that a fit keeps, commonest first."""
    counts = Counter(key for key in map(section_key, documents) if key is not None)
    return np.array(sorted(counts, key=lambda key: (-counts[key], key))[:_MOST_SECTIONS], np.uint64)


class Labels:
    """Directions of a given width. Any section or tag has one, drawn from its key.

    Random directions are only nearly orthogonal, so those of the fitted sections are moved to the nearest set
    that is exactly so or, where there are more sections than dimensions, as evenly spread as can be.
    """

    def __init__(self, sections: Keys, width: int) -> None:
        self._width = width
        left, _, right = np.linalg.svd(signs(sections, width).astype(np.float64), full_matrices=False)
        self._fitted = dict(zip(sections.tolist(), unit((left @ right).astype(np.float32)), strict=True))

    def knows(self, section: int) -> bool:
        """Whether the fit saw the section with this key."""
        return section in self._fitted

    def vectors(self, documents: Sequence[Document]) -> Floats:
        """(n, width): a row of length about 1 for a section, plus a shorter one for tags."""
        rows = np.zeros((len(documents), self._width), np.float32)
        for row, document in zip(rows, documents, strict=True):
            if (section := section_key(document)) is not None:
                row += self._fitted[section] if self.knows(section) else self._random({section})
            if tags := {_key("tag", tag) for tag in document.tags if tag.strip()}:
                row += _TAGS_WEIGHT * self._random(tags)
        return rows

    def _random(self, keys: set[int]) -> Floats:
        total = signs(np.fromiter(keys, np.uint64), self._width).sum(axis=0, keepdims=True)
        direction: Floats = unit(total)[0]
        return direction
