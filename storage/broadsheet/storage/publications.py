"""What the worker hands to servers whole: the editions, and the ranking model."""

from datetime import datetime
from typing import Literal, NamedTuple

from sqlalchemy import select

from broadsheet.storage import site
from broadsheet.storage.schema import publications
from broadsheet.storage.transaction import Transaction, Write

Name = Literal["editions", "model"]


class Stamp(NamedTuple):
    """When something was published, and the `content_version` of the data that it was made from."""

    version: int
    content_version: int
    time: datetime


def publish(write: Write, name: Name, data: bytes, content_version: int, now: datetime) -> None:
    stamp = Stamp(write.version, content_version, now)
    write.upsert(publications, [{"name": name, "data": data, **stamp._asdict()}])
    if name == "editions":  # a write that they lack came while they were being made
        behind = site.get(write).content_version > content_version
        site.change(write, waiting_since=now if behind else None)


def stamp(transaction: Transaction, name: Name) -> Stamp | None:
    query = select(*(publications.c[field] for field in Stamp._fields)).where(publications.c.name == name)
    row = transaction.connection.execute(query).first()
    return Stamp(*row) if row else None


def data(transaction: Transaction, name: Name) -> bytes | None:
    found: bytes | None = transaction.connection.scalar(
        select(publications.c.data).where(publications.c.name == name)
    )
    return found
