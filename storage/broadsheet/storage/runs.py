"""The worker's runs, each with the clusters that it found."""

from dataclasses import fields, replace
from typing import Any, NamedTuple

from sqlalchemy import delete, func, insert, select, update

from broadsheet.model import Run
from broadsheet.storage import site as site_row
from broadsheet.storage.schema import runs, site
from broadsheet.storage.transaction import Transaction, Write

KEPT = 20

_FIELDS = [field.name for field in fields(Run) if field.name != "serving"]
_SERVING = select(func.coalesce(site.c.run, 0)).scalar_subquery()


class RunClusters(NamedTuple):
    """What a run found: its encoded clusters, and for each a label, terms and sections."""

    centroids: bytes
    labels: list[dict[str, Any]]


def add(write: Write, run: Run, version: int, found: RunClusters | None) -> Run:
    """Stores a run made from the data up to `version` under the next id, and drops the oldest."""
    run = replace(run, id=(write.connection.scalar(select(func.max(runs.c.id))) or 0) + 1)
    values = {name: getattr(run, name) for name in _FIELDS} | (found._asdict() if found else {"labels": []})
    write.connection.execute(insert(runs).values(version=version, **values))
    # Only the latest failure stays, so that a run that keeps failing pushes out no good one.
    if not found:
        write.connection.execute(delete(runs).where(runs.c.outcome == "failed", runs.c.id < run.id))
    oldest = select(runs.c.id).order_by(runs.c.id.desc()).offset(KEPT).limit(1).scalar_subquery()
    write.connection.execute(delete(runs).where(runs.c.id <= oldest, runs.c.id != _SERVING))
    site_row.note(write, unfinished_runs=0)
    return run


def kept(transaction: Transaction, limit: int | None = None) -> list[Run]:
    """Newest first."""
    query = select(*(runs.c[name] for name in _FIELDS), (runs.c.id == _SERVING).label("serving"))
    return [
        Run(**row._mapping)
        for row in transaction.connection.execute(query.order_by(runs.c.id.desc()).limit(limit))
    ]


def last_version(transaction: Transaction) -> int:
    """The version of the data that the latest run saw, whatever its outcome; 0 before the first."""
    return transaction.connection.scalar(select(func.max(runs.c.version))) or 0


def found(transaction: Transaction, id: int) -> RunClusters | None:
    """None for a run that failed or is no longer kept."""
    query = select(runs.c.centroids, runs.c.labels).where(runs.c.id == id, runs.c.centroids.is_not(None))
    row = transaction.connection.execute(query).first()
    return RunClusters(*row) if row else None


def move(write: Write, id: int, centroids: bytes | None) -> None:
    """Replaces a run's clusters with the same ones in a new space, or with none if they cannot move."""
    write.connection.execute(update(runs).where(runs.c.id == id).values(centroids=centroids))
