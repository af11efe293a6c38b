"""What a feed needs to know of each reader, cached within a bound."""

import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from broadsheet.model import Reader
from broadsheet.server import ranking
from broadsheet.server.newsroom.histories import LogBuilder
from broadsheet.server.newsroom.mirror import Mirror, View
from broadsheet.server.ranking import Log, Profile
from broadsheet.storage import Transaction, deletions, events, readers

#: The bound, in events. A reader costs about as much memory as `_OVERHEAD` events do, so this is about 80 MB.
CAPACITY = 3_000_000
_OVERHEAD = 150
_MOST_READERS = CAPACITY // _OVERHEAD


@dataclass(frozen=True, slots=True)
class _Entry:
    reader: Reader | None
    log: Log
    #: Whether some of their events name articles that are not stored yet.
    waiting: bool
    profile: Profile
    #: The space, the shelf's version and the run that the profile was made for.
    stamp: tuple[object, int, int | None]


class Profiles:
    """An entry holds until the reader's next event, from this process or another."""

    def __init__(self, mirror: Mirror) -> None:
        self._database = mirror.database
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._size = 0
        #: Loads under way. Forgetting a reader removes theirs, so that its stale result is not kept.
        self._loading: dict[str, object] = {}
        mirror.listeners.append(self._follow)

    def get(self, view: View, id: str) -> Profile:
        stamp = (view.space, view.eligibility.version, view.site.run)
        with self._lock:
            entry = self._entries.get(id)
            if entry and entry.stamp == stamp:
                self._entries.move_to_end(id)
                return entry.profile
            self._loading[id] = ticket = object()
        made = None
        try:
            made = self._make(view, id, entry, stamp)
            return made.profile
        finally:
            with self._lock:
                if self._loading.get(id) is ticket:
                    self._drop(id)
                    if made:
                        self._keep(id, made)

    def forget(self, ids: Iterable[str]) -> None:
        with self._lock:
            for id in ids:
                self._drop(id)

    def _make(self, view: View, id: str, old: _Entry | None, stamp: tuple[object, int, int | None]) -> _Entry:
        if old and not old.waiting and old.stamp[0] is stamp[0] and old.stamp[1] <= stamp[1]:
            reader, log, waiting = old.reader, old.log, False
        else:
            with self._database.read() as transaction:
                reader = next(iter(readers.get(transaction, [id])), None)
                found = events.of_readers(transaction, [id], impressions=True) if reader else ()
                history = LogBuilder(view.shelf).add(found)
            log, waiting = history.log(), history.waiting > 0
        vector = interests = None
        if reader and reader.vector is not None:
            vector = view.space.project(np.asarray(reader.vector, np.float32)[None])[0]
        if reader and reader.interests:
            interests = view.eligibility.of_interest(reader.interests)
        profile = ranking.profile(log, view.shelf, view.clusters, vector=vector, interests=interests)
        return _Entry(reader, log, waiting, profile, stamp)

    def _keep(self, id: str, entry: _Entry) -> None:
        self._entries[id] = entry
        self._size += len(entry.log) + _OVERHEAD
        while self._size > CAPACITY:
            self._drop(next(iter(self._entries)))

    def _drop(self, id: str) -> None:
        self._loading.pop(id, None)
        if entry := self._entries.pop(id, None):
            self._size -= len(entry.log) + _OVERHEAD

    def _ids(self) -> Iterator[str]:
        with self._lock:
            ids = [*self._entries, *self._loading]
        yield from ids

    def _follow(self, transaction: Transaction, old: View, new: View) -> None:
        if new.site.content_version == old.site.content_version and new.catalogue is old.catalogue:
            return
        changed = readers.ids_since(transaction, old.site.version, limit=_MOST_READERS)
        if len(changed) == _MOST_READERS or new.catalogue is not old.catalogue:
            changed = list(self._ids())
        self.forget([*changed, *deletions.readers_since(transaction, old.site.version, self._ids())])
