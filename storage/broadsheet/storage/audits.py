"""The results of audits."""

from dataclasses import asdict

from sqlalchemy import delete, insert, select

from broadsheet.model import Audit
from broadsheet.storage.schema import audits
from broadsheet.storage.transaction import Transaction, Write

KEPT = 1000


def add(write: Write, audit: Audit, index_version: int | None) -> None:
    """Stores an audit of the index that `index_version` names, or of one that never served."""
    result = asdict(audit)
    values = {"version": write.version, "index_version": index_version, "time": result.pop("time")}
    write.connection.execute(insert(audits).values(result=result, **values))
    too_old = select(audits.c.version).order_by(audits.c.version.desc()).offset(KEPT).limit(1)
    write.connection.execute(delete(audits).where(audits.c.version <= too_old.scalar_subquery()))


def latest(transaction: Transaction, index_version: int) -> Audit | None:
    query = select(audits.c.time, audits.c.result).where(audits.c.index_version == index_version)
    row = transaction.connection.execute(query.order_by(audits.c.version.desc()).limit(1)).first()
    return Audit(time=row.time, **row.result) if row else None
