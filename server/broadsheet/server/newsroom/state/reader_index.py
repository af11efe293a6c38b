"""The index of readers. Only a site that searches its readers pays for it."""

import threading
from collections.abc import Sequence

import numpy as np

from broadsheet.server.index import IndexSettings, LiveIndex
from broadsheet.server.newsroom.state.facets import Facets, metadata_facets
from broadsheet.server.newsroom.state.histories import derive
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.storage import Database, Transaction, deletions, reader_vectors, readers, spaces
from broadsheet.storage.columns import Floats
from broadsheet.storage.reader_vectors import ReaderVectors
from broadsheet.storage.transaction import chunks

_READERS_AT_A_TIME = 20_000
_SPARE_ROWS = 500


class ReaderIndex:
    """Starts from the vectors that the worker stored, and derives those that have changed since."""

    def __init__(self, database: Database, view: View) -> None:
        self.space, self.version = view.space, view.site.index_version
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self.facets = Facets()
        self._database, self._lock = database, threading.Lock()
        self._content_version = -1
        parts: list[Floats] = []
        with database.read() as transaction:
            self._synced = spaces.get(transaction, self.space.id).tastes_version
            while not parts or len(parts[-1]) == _READERS_AT_A_TIME:
                after = self.ids[-1] if self.ids else ""
                found = reader_vectors.page(
                    transaction, self.space.id, self.space.dimension, after, _READERS_AT_A_TIME
                )
                self._admit(transaction, found.ids)
                parts.append(found.vectors)
        settings = IndexSettings(metric=self.space.reader_metric, **view.site.index_settings)
        self.live = LiveIndex(settings, np.arange(len(self.ids)), self.ids.copy(), np.concatenate(parts))

    def suits(self, view: View) -> bool:
        """Whether it can follow on to this view, or has to be built again."""
        same = view.space.id == self.space.id and view.site.index_version == self.version
        follows = self._synced >= view.site.horizon or view.site.content_version == self._content_version
        wasteful = len(self.ids) > 2 * len(self.live) + _SPARE_ROWS  # a deleted reader keeps their row
        return same and follows and not wasteful

    def follow(self, view: View) -> None:
        """Takes in every change up to the view."""
        with self._lock:
            if view.site.content_version <= self._content_version:
                return
            with self._database.read() as transaction:
                self._delete(deletions.readers_since(transaction, self._synced, self.rows))
                for ids in chunks(reader_vectors.stale_since(transaction, self._synced), _READERS_AT_A_TIME):
                    found = derive(transaction, self.space, view.articles, ids)
                    self._delete(list(set(ids) - set(found.ids)))
                    self._put(transaction, found)
            self._synced, self._content_version = view.site.version, view.site.content_version

    def _admit(self, transaction: Transaction, ids: Sequence[str]) -> None:
        for id in ids:
            if id not in self.rows:
                self.ids.append(id)
                self.rows[id] = len(self.ids) - 1
        for reader in readers.get(transaction, ids):
            self.facets.set(self.rows[reader.id], metadata_facets(reader.metadata))

    def _put(self, transaction: Transaction, found: ReaderVectors) -> None:
        if found.ids:
            self._admit(transaction, found.ids)
            self.live.put(np.array([self.rows[id] for id in found.ids]), found.ids, found.vectors)

    def _delete(self, ids: Sequence[str]) -> None:
        if rows := [self.rows[id] for id in ids if id in self.rows]:
            self.live.delete(np.array(rows))
