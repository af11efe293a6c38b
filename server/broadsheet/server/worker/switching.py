"""Switches to the next space, once callers have filled it with another model's vectors."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from broadsheet.model import Audit
from broadsheet.model.errors import FailedPrecondition
from broadsheet.model.records import Clock
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.server.newsroom.state.space import GIVEN, Space
from broadsheet.server.newsroom.writing.filling import named
from broadsheet.server.progress import Progress, quiet
from broadsheet.server.worker.lease import Lease, holding
from broadsheet.server.worker.moving import AT_A_TIME, Move
from broadsheet.server.worker.reindex import audit_and_switch, check_suits_dense
from broadsheet.storage import Transaction, Write, next_space, reader_vectors, site
from broadsheet.storage.articles import Embedding
from broadsheet.storage.reader_vectors import ReaderVectors
from broadsheet.storage.spaces import SpaceRecord
from broadsheet.storage.transaction import chunks

#: How long the last step waits for the vectors of what was written during the switch.
PATIENCE_SECONDS = 30.0


def switch(mirror: Mirror, name: str, progress: Progress = quiet) -> Audit:
    """Gives the new index's audit. The next space is kept unless that passes."""
    with holding(mirror.database, progress) as lease:
        view = mirror.catch_up()
        move = _FilledMove(lease, view.space, name, progress, mirror.clock)
        if (vectors := move.catalogue.articles.vectors).size and vectors.all():
            check_suits_dense(move.space.metric)
        return audit_and_switch(lease, view, move, view.site.index_settings, progress, mirror.clock)


def _lacking(transaction: Transaction, since: int = 0) -> str:
    """A clause that names one missing vector, if any is."""
    for kind in next_space.KINDS:
        for id in next_space.missing(transaction, kind, 1, since=since):
            return f"the next space lacks vectors, such as that of the {kind} {checks.quoted(id)}"
    return ""


class _FilledMove(Move):
    """A move whose vectors are those that callers put in the next space."""

    def __init__(self, lease: Lease, old: Space, name: str, progress: Progress, clock: Clock) -> None:
        with lease.database.read() as transaction:
            self._started, self._complete_at = named(transaction, name), site.get(transaction).version
            if lacking := _lacking(transaction):
                raise FailedPrecondition(f"{lacking}; put those that are missing, and switch again")
        new = Space(SpaceRecord(0, GIVEN, self._started.dimension, self._started.metric), None)
        super().__init__(lease, old, new, progress, clock)

    def _check(self, transaction: Transaction) -> None:
        super()._check(transaction)
        if next_space.started(site.get(transaction)) != self._started:
            raise FailedPrecondition("the next space was discarded meanwhile, so nothing was changed")

    def _changed(self, transaction: Transaction, since: int) -> list[str]:
        return next_space.filled(transaction, "article", since)

    def _embed(self, transaction: Transaction, ids: Sequence[str]) -> tuple[list[str], list[Embedding]]:
        found = next_space.get(transaction, "article", ids)
        return list(found), list(map(Embedding, found.values()))

    def _move_readers(self) -> None:
        """Those who were put with a vector keep the old one until the switch, so theirs are stored here."""
        super()._move_readers()
        with self._database.read() as transaction:
            ids = next_space.filled(transaction, "reader")
        for chunk in chunks(ids, AT_A_TIME):
            with self._lease.write() as write:
                found = next_space.get(write, "reader", chunk)
                table = np.array([*found.values()], np.float32).reshape(len(found), self.space.dimension)
                no_clicks, focused = np.zeros(len(found), np.float32), np.ones(len(found), np.float32)
                made = ReaderVectors(list(found), self.space.project(table), no_clicks, focused)
                reader_vectors.put(write, self.space.id, chunk, made)

    @contextmanager
    def _last_write(self) -> Iterator[Write]:
        """Waits for a moment at which nothing is missing, since the site goes on publishing."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with super()._last_write() as write:
                if not (lacking := _lacking(write, self._complete_at)):
                    yield write
                    next_space.adopt(write, self._complete_at)
                    return
            if time.monotonic() > deadline:
                raise FailedPrecondition(f"{lacking}, which was written meanwhile; put it, and switch again")
            time.sleep(0.5)
