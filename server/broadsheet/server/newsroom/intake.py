"""Writes. A batch is checked whole, then committed whole."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from broadsheet.model import Article, Event, Reader
from broadsheet.model.records import Clock, new_event_id, now
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.space import Space
from broadsheet.storage import Database, Write, articles, events, readers, site, spaces

R = TypeVar("R", Article, Reader)


class Intake:
    """Stores articles, readers and events. It keeps no copy of them, so it is cheap to open."""

    def __init__(self, database: Database, clock: Clock = now) -> None:
        self.database, self.clock = database, clock
        self._space: Space | None = None

    def space(self) -> Space:
        """The site's present space."""
        with self.database.read() as transaction:
            id, space = site.get(transaction).space, self._space
            if space is None or space.id != id:
                self._space = space = Space.load(transaction, id)
        return space

    def put_articles(self, batch: Sequence[Article]) -> int:
        checks.each("articles", batch, checks.article)
        distinct = _last_of_each(batch)
        while distinct:  # again if the space changes while the vectors are being made
            space = self.space()
            decided = space.decided_by(batch[0].vector)
            checks.each("articles", batch, decided.check)
            embeddings = decided.embed(distinct)
            with self.database.write(content=True) as write:
                if id := _claim(write, space, decided):
                    articles.put(write, distinct, self.clock())
                    articles.put_vectors(write, id, [article.id for article in distinct], embeddings)
                    break
        return len(distinct)

    def put_readers(self, batch: Sequence[Reader]) -> int:
        checks.each("readers", batch, checks.reader)
        distinct = _last_of_each(batch)
        vector = next((reader.vector for reader in batch if reader.vector is not None), None)
        while distinct:
            space = self.space()
            decided = space if vector is None else space.decided_by(vector)
            checks.each("readers", batch, decided.check)
            with self.database.write(content=True) as write:
                if _claim(write, space, decided):
                    readers.put(write, distinct)
                    break
        return len(distinct)

    def record(self, batch: Sequence[Event]) -> int:
        """Counts the events that were new."""
        checks.each("events", batch, checks.event)
        if not batch:
            return 0
        received = self.clock()
        complete = [
            event
            if event.id and event.kind and (event.time is None) == event.undated
            else replace(
                event,
                id=event.id or new_event_id(),
                kind=event.kind or "click",
                time=None if event.undated else event.time or received,
            )
            for event in batch
        ]
        with self.database.write(content=True) as write:
            return events.record(write, complete, received)

    def delete_articles(self, ids: Sequence[str]) -> int:
        checks.identifiers("ids", ids)
        with self.database.write(content=True) as write:
            return articles.remove(write, ids, self.clock())

    def delete_readers(self, ids: Sequence[str]) -> int:
        checks.identifiers("ids", ids)
        with self.database.write(content=True) as write:
            return readers.remove(write, ids, self.clock())


def _last_of_each(batch: Sequence[R]) -> list[R]:
    return list({record.id: record for record in batch}.values())


def _claim(write: Write, seen: Space, decided: Space) -> int | None:
    """The id of the space to write in, storing `decided` if it is new; None if `seen` is out of date."""
    if site.get(write).space != seen.id:
        return None
    if decided is seen:
        return seen.id
    id = spaces.add(write, decided.record, decided.state).id
    site.change(write, space=id, index_version=write.version)
    return id
