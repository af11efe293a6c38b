"""The record of everything, in SQLite or Postgres. This is the only package with SQL.

Open a `Database`, take a transaction from it, and pass that to the query modules' functions.
"""

from broadsheet.storage.database import Database
from broadsheet.storage.transaction import Transaction, Write

__all__ = ["Database", "Transaction", "Write"]
