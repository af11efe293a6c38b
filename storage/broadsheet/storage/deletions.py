"""The log of deleted articles and readers, by which other processes learn of a delete."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from sqlalchemy import Column, delete, func, select

from broadsheet.storage import site
from broadsheet.storage.schema import deletions
from broadsheet.storage.transaction import Transaction, Write, chunks

Kind = Literal["article", "reader"]


def remove(write: Write, kind: Kind, key: Column[str], ids: Sequence[str], now: datetime) -> list[str]:
    """Deletes the rows with these keys, logs that, and gives the keys that existed."""
    gone = [
        id
        for chunk in chunks(ids)
        for id in write.connection.scalars(delete(key.table).where(key.in_(chunk)).returning(key))
    ]
    write.upsert(deletions, [{"version": write.version, "kind": kind, "id": id, "time": now} for id in gone])
    return gone


def since(transaction: Transaction, kind: Kind, version: int) -> list[str]:
    """The ids deleted after a version. Some may have been put again since."""
    query = select(deletions.c.id).where(deletions.c.version > version, deletions.c.kind == kind)
    return list(transaction.connection.scalars(query))


def forget(write: Write, before: datetime) -> None:
    """Drops old entries, and moves the horizon so that a process that missed them starts afresh."""
    last = write.connection.scalar(select(func.max(deletions.c.version)).where(deletions.c.time < before))
    if last is not None:
        write.connection.execute(delete(deletions).where(deletions.c.version <= last))
        site.change(write, horizon=last)
