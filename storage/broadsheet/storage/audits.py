"""The results of audits."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, delete, insert, select

from broadsheet.model import Audit
from broadsheet.storage.schema import audits
from broadsheet.storage.transaction import Transaction, Write

KEPT = 1000
_RECENT = timedelta(hours=2)


def add(write: Write, audit: Audit, index_version: int | None, *, serving: bool = False) -> None:
    """Stores an audit of the index that `index_version` names, or with None, of one that never served.

    `serving` marks a server's own index, as against one that a command built alike.
    """
    result = asdict(audit) | {"serving": serving}
    values = {"version": write.version, "index_version": index_version, "time": result.pop("time")}
    write.connection.execute(insert(audits).values(result=result, **values))
    too_old = select(audits.c.version).order_by(audits.c.version.desc()).offset(KEPT).limit(1)
    write.connection.execute(delete(audits).where(audits.c.version <= too_old.scalar_subquery()))


def audit_of(row: Row[*tuple[Any, ...]]) -> Audit:
    """From the columns `time` and `result`."""
    return Audit(time=row.time, **{name: value for name, value in row.result.items() if name != "serving"})


def latest(transaction: Transaction, index_version: int) -> Audit | None:
    """A server's own recent audit comes before a command's, whose pass would hide the server's trouble."""
    query = select(audits.c.time, audits.c.result).where(audits.c.index_version == index_version)
    rows = transaction.connection.execute(query.order_by(audits.c.version.desc()).limit(50)).all()
    of_servers = [row for row in rows if row.result.get("serving") and rows[0].time - row.time < _RECENT]
    return audit_of((of_servers or rows)[0]) if rows else None
