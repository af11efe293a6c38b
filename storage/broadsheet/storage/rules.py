"""Editors' rules."""

from dataclasses import asdict, fields

from sqlalchemy import JSON, BigInteger, Column, Double, Integer, Table, Text, delete, func, select

from broadsheet.model.desk import Rule
from broadsheet.storage.columns import Id, Instant
from broadsheet.storage.schema import metadata
from broadsheet.storage.transaction import Transaction, Write

rules = Table(
    "rules",
    metadata,
    Column("id", Id, primary_key=True),
    Column("version", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("article", Text, nullable=False),
    Column("section", Text, nullable=False),
    Column("tag", Text, nullable=False),
    Column("slot", Integer),
    Column("strength", Double),
    Column("share", Double),
    Column("clusters", JSON, nullable=False),
    Column("start", Instant),
    Column("end", Instant),
    Column("note", Text, nullable=False),
    Column("author", Text, nullable=False),
    Column("created", Instant, nullable=False),
)

_RULES = select(*(rules.c[field.name] for field in fields(Rule))).order_by(rules.c.id)
_STAMP = select(func.count(), func.coalesce(func.max(rules.c.version), 0))


def put(write: Write, rule: Rule) -> None:
    write.upsert(rules, [asdict(rule) | {"version": write.version}])


def remove(write: Write, id: str) -> bool:
    """Whether there was such a rule."""
    return write.connection.execute(delete(rules).where(rules.c.id == id)).rowcount > 0


def every(transaction: Transaction) -> list[Rule]:
    """By id, whether they are in force or not."""
    return [Rule(**row._mapping) for row in transaction.connection.execute(_RULES)]


def stamp(transaction: Transaction) -> tuple[int, int]:
    """How many rules there are, and the latest one's version. Any change to them changes it."""
    count, version = transaction.connection.execute(_STAMP).one()
    return count, version
