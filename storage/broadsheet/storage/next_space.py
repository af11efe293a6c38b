"""The space that callers fill with another model's vectors, while the present one serves.

An article's vector counts only if it was put after the article was last written. A reader's version moves
with each event, so theirs is deleted when they are put again.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, delete, exists, func, select, true, update

from broadsheet.storage import site
from broadsheet.storage.columns import Floats
from broadsheet.storage.schema import articles, next_vectors, readers
from broadsheet.storage.site import Site
from broadsheet.storage.transaction import Transaction, Write, chunks

Kind = Literal["article", "reader"]
KINDS: tuple[Kind, ...] = ("article", "reader")

_OWNERS = {"article": articles, "reader": readers}
#: Which of them need a vector.
_NEEDS: dict[str, ColumnElement[bool]] = {"article": true(), "reader": readers.c.vector.is_not(None)}


class Started(NamedTuple):
    name: str
    dimension: int
    metric: str
    #: Tells it from one of the same name that was discarded.
    version: int


def started(state: Site) -> Started | None:
    stored = state.settings.get("next_space")
    return Started(**stored) if stored else None


def start(write: Write, name: str, dimension: int, metric: str) -> None:
    site.note(write, next_space=Started(name, dimension, metric, write.version)._asdict())


def discard(write: Write) -> None:
    write.connection.execute(delete(next_vectors))
    site.note(write, next_space=None)


def _belongs(kind: Kind) -> ColumnElement[bool]:
    """Joins a vector to the owner that it counts for."""
    current = next_vectors.c.version >= articles.c.version if kind == "article" else true()
    return and_(next_vectors.c.kind == kind, next_vectors.c.id == _OWNERS[kind].c.id, current)


def put(write: Write, kind: Kind, vectors: Mapping[str, Floats]) -> int:
    """Stores the vectors of those who need one, and counts them."""
    id = _OWNERS[kind].c.id
    queries = (select(id).where(id.in_(chunk), _NEEDS[kind]) for chunk in chunks(list(vectors)))
    known = [each for query in queries for each in write.connection.scalars(query)]
    stamp = {"kind": kind, "version": write.version}
    write.upsert(next_vectors, [{"id": each, "vector": vectors[each], **stamp} for each in known])
    return len(known)


def remove_readers(write: Write, ids: Sequence[str]) -> None:
    for chunk in chunks(ids):
        theirs = and_(next_vectors.c.kind == "reader", next_vectors.c.id.in_(chunk))
        write.connection.execute(delete(next_vectors).where(theirs))


def get(transaction: Transaction, kind: Kind, ids: Sequence[str]) -> dict[str, Floats]:
    query = select(next_vectors.c.id, next_vectors.c.vector).where(_belongs(kind))
    queries = (query.where(next_vectors.c.id.in_(chunk)) for chunk in chunks(ids))
    return {id: vector for each in queries for id, vector in transaction.connection.execute(each)}


def _filled(kind: Kind, since: int) -> Select[str]:
    return select(next_vectors.c.id).where(_belongs(kind), next_vectors.c.version > since)


def filled(transaction: Transaction, kind: Kind, since: int = 0) -> list[str]:
    """The ids whose vector counts, and was put after a version."""
    return list(transaction.connection.scalars(_filled(kind, since)))


def _missing(kind: Kind, since: int) -> Select[str]:
    owner = _OWNERS[kind]
    query = select(owner.c.id).where(_NEEDS[kind], ~exists().where(_belongs(kind)))
    return query.where(owner.c.version > since) if since else query


def missing(transaction: Transaction, kind: Kind, size: int, *, after: str = "", since: int = 0) -> list[str]:
    """The next ids that need a vector; with `since`, among those written after that version."""
    id = _OWNERS[kind].c.id
    query = _missing(kind, since)
    query = query if since else query.where(id > after).order_by(id)
    return list(transaction.connection.scalars(query.limit(size)))


def counts(transaction: Transaction, kind: Kind) -> tuple[int, int]:
    """How many are filled, and how many missing."""
    have, lack = (
        transaction.connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
        for query in (_filled(kind, 0), _missing(kind, 0))
    )
    return have, lack


def adopt(write: Write, since: int) -> None:
    """Ends it, once the articles' vectors are in a space of their own, and gives readers theirs.

    An article or reader whose vector came after `since` is marked as written now, so that what is derived
    from it is made again.
    """
    for kind in KINDS:
        for chunk in chunks(filled(write, kind, since)):
            owner = _OWNERS[kind]
            write.connection.execute(update(owner).where(owner.c.id.in_(chunk)).values(version=write.version))
    write.connection.execute(update(readers).where(_belongs("reader")).values(vector=next_vectors.c.vector))
    discard(write)
