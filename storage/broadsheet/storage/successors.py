"""Which cluster took over from each one that has retired."""

from collections.abc import Mapping

from sqlalchemy import BigInteger, Column, Table, delete, select

from broadsheet.storage.schema import metadata
from broadsheet.storage.transaction import Transaction, Write

successors = Table(
    "successors",
    metadata,
    Column("cluster", BigInteger, primary_key=True, autoincrement=False),
    Column("successor", BigInteger, nullable=False),
)


def every(transaction: Transaction) -> dict[int, int]:
    return {row.cluster: row.successor for row in transaction.connection.execute(select(successors))}


def replace(write: Write, found: Mapping[int, int]) -> None:
    write.connection.execute(delete(successors))
    write.upsert(successors, [{"cluster": old, "successor": new} for old, new in found.items()])
