"""What an import looks up, to say how its records compare with those already stored."""

from collections.abc import Sequence

from sqlalchemy import select

from broadsheet.storage import schema
from broadsheet.storage.transaction import Transaction, chunks


def versions(transaction: Transaction, table: str, ids: Sequence[str]) -> dict[str, int]:
    """The version that last wrote each of these "articles" or "readers". Unknown ids are left out."""
    rows = schema.metadata.tables[table].c
    queries = (select(rows.id, rows.version).where(rows.id.in_(chunk)) for chunk in chunks(ids))
    return {id: version for query in queries for id, version in transaction.connection.execute(query)}
