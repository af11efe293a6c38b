"""The lease that lets one process at a time do the worker's slow jobs.

Each taking raises the token. A holder checks its token inside every transaction that publishes, so one
that stalled and lost the lease can change nothing.
"""

from datetime import datetime

from sqlalchemy import or_, select, update

from broadsheet.storage.schema import lease
from broadsheet.storage.transaction import Transaction, Write


def take(write: Write, now: datetime, until: datetime) -> int | None:
    """The new token, or None while another process holds the lease."""
    free = or_(lease.c.expires.is_(None), lease.c.expires < now)
    query = update(lease).where(free).values(token=lease.c.token + 1, expires=until).returning(lease.c.token)
    token: int | None = write.connection.scalar(query)
    return token


def extend(write: Write, token: int, until: datetime | None) -> None:
    """Renews the lease, or with None gives it up. Does nothing if it was lost."""
    write.connection.execute(update(lease).where(lease.c.token == token).values(expires=until))


def holds(transaction: Transaction, token: int) -> bool:
    return bool(transaction.connection.scalar(select(lease.c.token)) == token)


def is_held(transaction: Transaction, now: datetime) -> bool:
    """Whether some process is at a slow job, or was until a moment ago."""
    expires: datetime | None = transaction.connection.scalar(select(lease.c.expires))
    return expires is not None and expires >= now
