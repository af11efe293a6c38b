"""Clearing what deleted rows leave behind in a database's files."""

import sqlite3
from contextlib import closing, suppress

from broadsheet.model.errors import Unavailable
from broadsheet.storage.database import Database
from broadsheet.storage.engines import LOCK_WAIT_SECONDS
from broadsheet.storage.schema import metadata

_EMPTY_THE_LOG = "PRAGMA wal_checkpoint(TRUNCATE)"
#: Writers wait while the log is being emptied, so a long read is not waited for.
_BRIEFLY = 0.1


def empty_log(database: Database) -> None:
    """Empties SQLite's write-ahead log, which holds pages as they were before a delete.

    It gives way to a long read or a full disk. Housekeeping comes back to it.
    """
    if database.is_sqlite:
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(database.name, _BRIEFLY)) as file:
            file.execute(_EMPTY_THE_LOG)


def compact(database: Database) -> None:
    """Writes every table afresh, which frees the room of deleted rows and leaves none of their bytes.

    Writes wait for it, and on Postgres so do reads.
    """
    if not database.is_sqlite:
        # The planner's statistics hold sample values, and so readers' ids.
        database.run_autocommit(f"VACUUM (FULL, ANALYZE) {', '.join(metadata.tables)}")
        return
    try:
        with closing(sqlite3.connect(database.name, LOCK_WAIT_SECONDS)) as file:
            file.execute("VACUUM")
            if file.execute(_EMPTY_THE_LOG).fetchone()[0]:
                raise sqlite3.OperationalError("a long read is under way")
    except sqlite3.Error as error:
        raise Unavailable(f"cannot compact {database.name}: {error}") from error
