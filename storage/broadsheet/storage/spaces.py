"""Spaces: the versions of how an article becomes a vector."""

from typing import NamedTuple

from sqlalchemy import Table, delete, func, insert, select, update

from broadsheet.storage.columns import Floats
from broadsheet.storage.schema import article_vectors, reader_vectors, site, spaces, vectorisers
from broadsheet.storage.transaction import Transaction, Write


class SpaceRecord(NamedTuple):
    """The columns of `schema.spaces`. `vectors` is empty until the first article decides it."""

    id: int
    vectors: str
    dimension: int
    metric: str
    weights: Floats | None = None
    fitted_version: int = 0
    fitted_articles: int = 0
    tastes_version: int = 0


def get(transaction: Transaction, id: int) -> SpaceRecord:
    return SpaceRecord(
        **transaction.connection.execute(select(spaces).where(spaces.c.id == id)).one()._mapping
    )


def vectoriser(transaction: Transaction, id: int) -> bytes | None:
    """The fitted state; None where callers give the vectors."""
    state: bytes | None = transaction.connection.scalar(
        select(vectorisers.c.state).where(vectorisers.c.space == id)
    )
    return state


def add(write: Write, space: SpaceRecord, state: bytes | None) -> SpaceRecord:
    """Stores a space under the next id. Nothing uses it until the site names it."""
    space = space._replace(id=write.connection.execute(select(func.max(spaces.c.id))).scalar_one() + 1)
    write.connection.execute(insert(spaces).values(**space._asdict()))
    if state is not None:
        write.connection.execute(insert(vectorisers).values(space=space.id, state=state))
    return space


def mark_tastes(write: Write, id: int, version: int) -> None:
    """Notes that the space's reader vectors reflect every write up to a version."""
    write.connection.execute(update(spaces).where(spaces.c.id == id).values(tastes_version=version))


def unused(transaction: Transaction) -> list[int]:
    """The spaces that were left or abandoned, and still hold something."""
    query = select(spaces.c.id).where(
        spaces.c.id != select(site.c.space).scalar_subquery(), spaces.c.dimension > 0
    )
    return list(transaction.connection.scalars(query))


def shrink(write: Write, id: int, rows: int) -> bool:
    """Deletes up to `rows` of an unused space's vectors, and says whether any may be left.

    Its own row stays, with no dimension, so that its id is never given again.
    """

    def cut(table: Table, key: str) -> int:
        some = select(table.c[key]).where(table.c.space == id).limit(rows)
        return write.connection.execute(
            delete(table).where(table.c.space == id, table.c[key].in_(some))
        ).rowcount

    if cut(reader_vectors, "reader") or cut(article_vectors, "article"):
        return True
    write.connection.execute(delete(vectorisers).where(vectorisers.c.space == id))
    write.connection.execute(update(spaces).where(spaces.c.id == id).values(dimension=0, weights=None))
    return False
