"""Keeps the stored reader vectors up to date, and reads them back in shards."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from broadsheet.server.clustering import Shard
from broadsheet.server.newsroom.histories import derive
from broadsheet.server.newsroom.space import Space
from broadsheet.server.progress import Progress
from broadsheet.server.ranking import Shelf
from broadsheet.server.worker.lease import Lease
from broadsheet.storage import Database, Transaction, readers, spaces
from broadsheet.storage.readers import ReaderVectors
from broadsheet.storage.transaction import chunks

SHARD = 20_000
_READERS_IN_A_WRITE = 4000


def refresh(lease: Lease, space: Space, shelf: Shelf, version: int, progress: Progress) -> None:
    """Derives the vector of each reader who changed. `shelf` has the articles up to `version`."""
    with lease.database.read() as transaction:
        stale = readers.stale_since(transaction, spaces.get(transaction, space.id).tastes_version)
    for done, ids in enumerate(chunks(stale if space.decided else [], _READERS_IN_A_WRITE)):
        progress("reader vectors", done * _READERS_IN_A_WRITE, len(stale))
        with lease.database.read() as transaction:
            made = derive(transaction, space, shelf, ids)
        with lease.write() as write:
            readers.put_vectors(write, space.id, ids, made)
    with lease.write() as write:
        spaces.mark_tastes(write, space.id, version)


def as_shard(found: ReaderVectors) -> Shard:
    digests = b"".join(hashlib.blake2b(id.encode(), digest_size=8).digest() for id in found.ids)
    return Shard(found.vectors, found.clicks, found.focus, np.frombuffer(digests, "<u8"))


@dataclass(frozen=True, repr=False)  # the URL may hold a password
class StoredShard:
    """Reads a range of readers. It opens the database itself, since it may run on another machine."""

    url: str
    space: int
    dimension: int
    after: str
    last: str

    def __call__(self) -> Shard:
        with Database(self.url) as database, database.read() as transaction:
            return as_shard(
                readers.vectors_after(
                    transaction, self.space, self.dimension, self.after, SHARD, last=self.last
                )
            )


def shards(database: Database, space: Space) -> list[StoredShard]:
    """Every reader who has a stored vector."""
    with database.read() as transaction:
        ends = [ids[-1] for ids in readers.ids_with_vectors(transaction, space.id, SHARD)]
    ranges = zip(["", *ends], ends, strict=False)
    return [StoredShard(database.url, space.id, space.dimension, after, last) for after, last in ranges]


def sample(transaction: Transaction, space: Space) -> Sequence[str]:
    """The ids of at most a shard of readers with vectors, evenly spread over all of them."""
    step = sum(1 for _ in readers.ids_with_vectors(transaction, space.id, SHARD))
    return [id for ids in readers.ids_with_vectors(transaction, space.id, SHARD) for id in ids[::step]][
        :SHARD
    ]
