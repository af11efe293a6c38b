"""Keeps a live index in step with a catalogue."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from broadsheet.server import index, text
from broadsheet.server.index import IndexSettings, LiveIndex
from broadsheet.server.newsroom.catalogue import Catalogue
from broadsheet.server.newsroom.facets import Mask

log = logging.getLogger(__name__)


def index_rows(catalogue: Catalogue, slots: Sequence[int] | NDArray[np.int64]) -> Any:
    """What the index compares for these articles: their projected vectors, or a CSR table of their terms."""
    if not catalogue.space.by_terms:
        return catalogue.vectors[slots]
    none = np.empty(0, np.int32)
    sets = [catalogue.terms.get(slot, none) for slot in slots]
    columns, starts = np.concatenate([none, *sets]), np.cumsum([0, *map(len, sets)])
    width = text.term_sets([]).shape[1]
    return csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(sets), width))


class _Built:
    """One live index, and what it holds."""

    def __init__(self, catalogue: Catalogue, version: int, wanted: Mask, choices: dict[str, Any]) -> None:
        self._catalogue, self._version, self._wanted = catalogue, version, wanted
        slots = self._indexable(np.flatnonzero(wanted))
        settings = IndexSettings(metric=catalogue.space.article_metric, **choices)
        self.live = LiveIndex(settings, slots, self._ids(slots), index_rows(catalogue, slots))

    def follow(self, version: int, wanted: Mask) -> None:
        held = np.pad(self._wanted, (0, len(wanted) - len(self._wanted)))
        changed = np.flatnonzero((held != wanted) | (self._catalogue.stamps[: len(wanted)] > self._version))
        slots = self._indexable(changed[wanted[changed]])
        if len(gone := np.setdiff1d(changed, slots)):
            self.live.delete(gone)
        if len(slots):
            self.live.put(slots, self._ids(slots), index_rows(self._catalogue, slots))
        self._version, self._wanted = version, wanted

    def _indexable(self, slots: NDArray[np.int64]) -> NDArray[np.int64]:
        """An article with no text, section or tag has no place in a space made from text."""
        return slots if self._catalogue.space.given else slots[self._catalogue.vectors[slots].any(axis=1)]

    def _ids(self, slots: NDArray[np.int64]) -> list[str]:
        return [self._catalogue.ids[slot] for slot in slots.tolist()]


class ArticleIndex:
    """The index that answers for one catalogue. It is built from the catalogue when first needed."""

    def __init__(self, catalogue: Catalogue, wanted: Mask, choices: dict[str, Any], version: int) -> None:
        """`choices` are the fields of `IndexSettings` but the metric; `version` names them."""
        self.version, self._choices = version, choices
        self._catalogue, self._latest = catalogue, (catalogue.version, wanted)
        self._built: _Built | None = None
        self._following, self._building = threading.Lock(), threading.RLock()

    @property
    def built(self) -> bool:
        return self._built is not None

    @property
    def live(self) -> LiveIndex:
        while (built := self._built) is None:
            self.switch(self._choices, self.version)
        return built.live

    def follow(self, wanted: Mask) -> None:
        """Makes the index hold the `wanted` slots, as the catalogue has them now."""
        with self._following:
            self._latest = self._catalogue.version, wanted
            if self._built:
                self._built.follow(*self._latest)

    def switch(self, choices: dict[str, Any], version: int) -> None:
        """Builds an index beside the one that serves, which goes on following writes, and swaps it in."""
        with self._building:
            if self._built and version <= self.version:
                return
            index.warm(self._catalogue.space.article_metric)
            new = _Built(self._catalogue, *self._latest, choices)
            with self._following:
                new.follow(*self._latest)
                old, self._built, self._choices, self.version = self._built, new, choices, version
            if old:
                old.live.close()
            log.info(
                "built a %s index of %d articles from the database", new.live.describe().kind, len(new.live)
            )

    def close(self) -> None:
        if self._built:
            self._built.live.close()
