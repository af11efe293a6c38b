"""What a feed needs to know of each reader, cached within a bound."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import nan
from typing import NamedTuple

import numpy as np

from broadsheet.model.errors import Unavailable
from broadsheet.server import ranking
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.server.ranking import ArticleTable, Log, Profile
from broadsheet.storage import Database, Transaction, deletions, histories, readers, waiting
from broadsheet.storage.histories import Declared

#: The bound, in bytes, and about what a reader and each of their events take of it, besides their vector.
CAPACITY = 60_000_000
_READER, _EVENT = 3000, 24
_MOST_READERS = CAPACITY // _READER
#: A database that hangs may hold only so many of the threads that serve. The others wait this long, once.
LOADS, PATIENCE_SECONDS = 4, 2


class _History(NamedTuple):
    declared: Declared
    events: Log
    #: Whether some of their events name articles that are not stored yet.
    waiting: bool


#: The space, the article table's version and the run that a profile was made for.
_Stamp = tuple[object, int, int | None]
_UNDECLARED = Declared()
_NOBODY = _History(_UNDECLARED, Log.empty(), False)


class _Entry(NamedTuple):
    history: _History
    profile: Profile
    stamp: _Stamp

    @property
    def size(self) -> int:
        vectors = self.profile.vector, self.history.declared.vector
        return _READER + _EVENT * len(self.history.events) + sum(v.nbytes for v in vectors if v is not None)

    def fits(self, stamp: _Stamp) -> bool:
        """Whether its history's rows are in that article table."""
        return self.stamp[0] is stamp[0] and self.stamp[1] <= stamp[1]

    def served(self, view: View) -> Profile:
        """Declared interests become a mask of all articles, which is too large to keep for each reader."""
        if interests := self.history.declared.interests:
            return replace(self.profile, interests=view.eligibility.of_interest(interests))
        return self.profile


class Profiles:
    """An entry holds until the reader's next event, from this process or another.

    While the database is down, a reader who is not in memory is taken for a stranger.
    """

    def __init__(self, mirror: Mirror) -> None:
        self._database = mirror.database
        self._lock = threading.Lock()
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._size = 0
        #: Loads under way. Forgetting a reader removes theirs, so that its stale result is not kept.
        self._loading: dict[str, object] = {}
        self._loads, self._hanging = threading.Semaphore(LOADS), False
        #: How many profiles came from "memory", from the "database", or from "nowhere".
        self.lookups: Counter[str] = Counter()
        mirror.listeners.append(self._follow)

    def __len__(self) -> int:
        return len(self._entries)

    def get(self, view: View, id: str) -> Profile:
        return self.many(view, [id])[id]

    def many(self, view: View, ids: Iterable[str]) -> dict[str, Profile]:
        """Those who are not in memory are read from the database together."""
        stamp, ticket = (view.space, view.eligibility.version, view.site.run), object()
        found: dict[str, Profile] = {}
        stale: dict[str, _Entry | None] = {}
        with self._lock:
            for id in ids:
                if (entry := self._entries.get(id)) and entry.stamp == stamp:
                    self._entries.move_to_end(id)
                    found[id] = entry.served(view)
                else:
                    stale[id], self._loading[id] = entry, ticket
            self.lookups["memory"] += len(found)
        if not stale:
            return found

        made: dict[str, _Entry] = {}
        try:
            held = {id: entry.history for id, entry in stale.items() if entry and entry.fits(stamp)}
            wanted = [id for id in stale if id not in held or held[id].waiting]
            loaded = self._load(view, wanted) if wanted else {}
            for id in stale:
                history = loaded.get(id) or held.get(id)
                entry = _Entry(history or _NOBODY, _profile(view, history or _NOBODY), stamp)
                found[id] = entry.served(view)
                if history and (id in loaded or not history.waiting):
                    made[id] = entry
                self.lookups["database" if id in loaded else "memory" if history else "nowhere"] += 1
            return found
        finally:
            with self._lock:
                for id in stale:
                    if self._loading.get(id) is ticket:
                        del self._loading[id]
                        if id in made:
                            self._keep(id, made[id])

    def forget(self, ids: Iterable[str]) -> None:
        with self._lock:
            for id in ids:
                self._loading.pop(id, None)
                self._drop(id)

    def _load(self, view: View, ids: Sequence[str]) -> dict[str, _History]:
        """Empty if the database does not answer."""
        try:
            waiting.check()
        except Unavailable:
            return {}
        if not self._loads.acquire(timeout=0 if self._hanging else PATIENCE_SECONDS):
            self._hanging = True
            return {}
        try:
            found = _histories(self._database, view.articles, ids)
            self._hanging = False
            return found
        except Unavailable:
            return {}
        finally:
            self._loads.release()

    def _keep(self, id: str, entry: _Entry) -> None:
        self._drop(id)
        self._entries[id] = entry
        self._size += entry.size
        while self._size > CAPACITY:
            self._drop(next(iter(self._entries)))

    def _drop(self, id: str) -> None:
        if entry := self._entries.pop(id, None):
            self._size -= entry.size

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


def _histories(database: Database, article_table: ArticleTable, ids: Sequence[str]) -> dict[str, _History]:
    events, declared = histories.of(database, ids)
    found, rows, absent = {}, article_table.rows, len(article_table)
    for id in ids:
        own = events.get(id, ())
        known = [
            (row, ranking.KIND_CODES[kind], nan if time is None else time / 1e6)
            for article, kind, time in own
            if (row := rows.get(article, absent)) < absent
        ]
        articles, kinds, times = zip(*known, strict=True) if known else ((), (), ())
        nobody = np.zeros(len(known), np.int32)  # a profile asks neither for the reader nor for the feed
        log = Log(nobody, np.array(articles, np.int32), np.array(kinds, np.int8), np.array(times), nobody)
        found[id] = _History(declared.get(id, _UNDECLARED), log, len(known) < len(own))
    return found


def _profile(view: View, history: _History) -> Profile:
    vector = view.space.of_reader(history.declared.vector)
    return ranking.profile(history.events, view.articles, view.clusters, vector=vector)
