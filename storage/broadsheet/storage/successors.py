"""Which cluster took over from each one that has retired."""

from collections.abc import Mapping

from sqlalchemy import delete, select

from broadsheet.storage.schema import successors
from broadsheet.storage.transaction import Transaction, Write


def every(transaction: Transaction) -> dict[int, int]:
    return {row.cluster: row.successor for row in transaction.connection.execute(select(successors))}


def replace(write: Write, found: Mapping[int, int]) -> None:
    write.connection.execute(delete(successors))
    write.upsert(successors, [{"cluster": old, "successor": new} for old, new in found.items()])
