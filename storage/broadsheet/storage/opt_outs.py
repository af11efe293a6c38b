"""The readers who have opted out of profiling, known only by their fingerprints."""

from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam, delete, select

from broadsheet.storage.deletions import fingerprint
from broadsheet.storage.schema import opt_outs, readers
from broadsheet.storage.transaction import Transaction, Write, chunks

_ANY = select(opt_outs).limit(1)
_LISTED = opt_outs.c.fingerprint.in_(bindparam("prints", expanding=True))
_FIND, _DELETE = select(opt_outs).where(_LISTED), delete(opt_outs).where(_LISTED)


def among(transaction: Transaction, ids: Iterable[str]) -> set[str]:
    """Those of these readers who have opted out. `ids` is walked only if anybody has."""
    connection = transaction.connection
    if connection.scalar(_ANY) is None:
        return set()
    named = {fingerprint(id): id for id in set(ids)}
    found = (connection.scalars(_FIND, {"prints": chunk}) for chunk in chunks(list(named)))
    return {named[each] for chunk in found for each in chunk}


def add(write: Write, ids: Sequence[str]) -> int:
    """Counts those who had not opted out before."""
    if new := set(ids) - among(write, ids):
        write.connection.execute(opt_outs.insert(), [{"fingerprint": fingerprint(id)} for id in new])
    return len(new)


def every(transaction: Transaction) -> set[str]:
    """Their fingerprints."""
    return set(transaction.connection.scalars(select(opt_outs)))


def reinstate(write: Write, prints: set[str]) -> list[str]:
    """Adds the fingerprints that are missing, and gives the stored readers whom those stand for."""
    if not (missing := prints - every(write)):
        return []
    write.connection.execute(opt_outs.insert(), [{"fingerprint": each} for each in missing])
    stored = write.connection.scalars(select(readers.c.id).execution_options(yield_per=10_000))
    return [id for id in stored if fingerprint(id) in missing]


def remove(write: Write, ids: Sequence[str]) -> int:
    """Counts those who had opted out."""
    prints = [fingerprint(id) for id in ids]
    return sum(write.connection.execute(_DELETE, {"prints": chunk}).rowcount for chunk in chunks(prints))
