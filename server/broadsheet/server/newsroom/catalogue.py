"""The articles of one space, in memory."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from broadsheet.model import Article, Summary
from broadsheet.server.desk import Stories, composed
from broadsheet.server.newsroom.facets import Facet, Facets, metadata_facets
from broadsheet.server.newsroom.space import Space
from broadsheet.server.newsroom.summaries import TEASER, Summaries, summary_of
from broadsheet.server.ranking import Shelf
from broadsheet.storage import Transaction, articles, deletions
from broadsheet.storage.articles import Stored

_COLUMNS = ("vectors", "sections", "born", "opens", "expires", "stamps")


def _facets(article: Article) -> list[Facet]:
    named = [
        ("section", article.section),
        ("language", article.language),
        *(("tag", t) for t in article.tags),
    ]
    return [*(facet for facet in named if facet[1]), *metadata_facets(article.metadata)]


def _seconds(time: datetime | None, unknown: float) -> float:
    return unknown if time is None else time.timestamp()


class Catalogue:
    """Gives each article a slot, which it keeps even when deleted, and holds its columns by slot.

    One thread calls `catch_up`. Others read with no lock, and look only at the slots of the `shelf` that
    they took, which is replaced last. A replaced article's row changes in place, so a value that is used as
    a position must be copied into the shelf.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        #: The database's version that it reflects.
        self.version = 0
        self.ids: list[str] = []
        self.slots: dict[str, int] = {}
        self.summaries = Summaries()
        self.terms: dict[int, NDArray[np.int32]] = {}
        self.facets = Facets()
        self.vectors = np.zeros((0, space.dimension or 1), np.float32)  # projected
        self.sections = np.zeros(0, np.int32)
        self.born = np.zeros(0)
        #: The publication time; -inf where that is unknown, and +inf once the article is deleted.
        self.opens = np.zeros(0)
        self.expires = np.zeros(0)
        #: The version at which each slot was last written.
        self.stamps = np.zeros(0, np.int64)
        self._copies = Stories(self.summaries.__getitem__)
        #: Each slot's story, which its copies share. It is replaced with the shelf.
        self.stories = self._copies.settle(0)
        self._section_names: list[str] = []
        self._section_codes = {"": -1}
        self.shelf = self._shelf()

    def slot(self, id: str, shelf: Shelf) -> int | None:
        """The slot of an article that is on that shelf and not deleted."""
        slot = self.slots.get(id, len(shelf))
        return slot if slot < len(shelf) and self.opens[slot] < np.inf else None

    @property
    def wasteful(self) -> bool:
        """Whether so many slots are of deleted articles that a fresh load would pay."""
        return int(np.isposinf(self.opens[: len(self.ids)]).sum()) > max(500, len(self.ids) // 2)

    def catch_up(self, transaction: Transaction, version: int) -> None:
        """Applies the writes up to `version`, the transaction's own. `shelf` is new only if any mattered."""
        changed = False
        if self.ids:
            for id in deletions.since(transaction, "article", self.version):
                changed |= self._delete(id, version)
            for id, time in articles.debuts_since(transaction, self.version):
                if id in self.slots and self.opens[self.slots[id]] == -np.inf:
                    self.born[self.slots[id]], changed = time.timestamp(), True
        for batch in articles.stream(transaction, self.space.id, self.version, opening=TEASER + 1):
            self._put(batch, version)
            changed = True
        self.version = version
        if changed:
            self.stories = self._copies.settle(len(self.ids))
            self.shelf = self._shelf()

    def _delete(self, id: str, version: int) -> bool:
        if (slot := self.slots.get(id)) is None:
            return False
        self.opens[slot], self.vectors[slot], self.stamps[slot] = np.inf, 0, version
        self.terms.pop(slot, None)
        self.facets.set(slot, ())
        self._copies.put([slot], [Summary(id)])
        return True

    def _put(self, batch: Sequence[Stored], version: int) -> None:
        self._reserve(len(self.ids) + len(batch))
        vectors = np.array([row.embedding.vector for row in batch]).reshape(len(batch), self.space.dimension)
        slots, summaries = [], [summary_of(row.article) for row in batch]
        for (article, embedding, stored, debut), summary, vector in zip(
            batch, summaries, self.space.project(vectors), strict=True
        ):
            slots.append(slot := self.slots.get(article.id, len(self.ids)))
            self.summaries[slot] = summary
            self.vectors[slot] = vector
            self.sections[slot] = self._section_code(composed(article.section))
            self.born[slot] = (article.published or debut or stored).timestamp()
            self.opens[slot] = _seconds(article.published, -np.inf)
            self.expires[slot] = _seconds(article.expires, np.inf)
            self.stamps[slot] = version
            if embedding.terms is not None:
                self.terms[slot] = embedding.terms
            self.facets.set(slot, _facets(article))
            if slot == len(self.ids):
                self.ids.append(article.id)
                self.slots[article.id] = slot
        self._copies.put(slots, summaries)

    def _section_code(self, name: str) -> int:
        if name not in self._section_codes:
            self._section_names.append(name)
            self._section_codes[name] = len(self._section_names) - 1
        return self._section_codes[name]

    def _reserve(self, size: int) -> None:
        if size > len(self.born):
            for name in _COLUMNS:
                old = getattr(self, name)
                new = np.zeros((size + size // 2, *old.shape[1:]), old.dtype)
                new[: len(old)] = old
                setattr(self, name, new)

    def _shelf(self) -> Shelf:
        size = len(self.ids)
        return Shelf(
            ids=self.ids,
            slots=self.slots,
            vectors=self.vectors[:size],
            sections=self.sections[:size].copy(),  # a later code would lie beyond these names
            section_names=tuple(self._section_names),
            born=self.born[:size],
            spherical=self.space.spherical,
        )
