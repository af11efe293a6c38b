"""Opening a database, and the transactions that everything else runs in."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

from sqlalchemy import Connection, Engine, bindparam, exc, func, update

from broadsheet.model.errors import FailedPrecondition, NotFound, Unavailable
from broadsheet.storage import engines, migrate, waiting
from broadsheet.storage.columns import Instant
from broadsheet.storage.engines import LOCK_WAIT_SECONDS
from broadsheet.storage.schema import site
from broadsheet.storage.transaction import Transaction, Write

#: Postgres ends the transaction of a writer that stalls for this long, since it holds up all the others.
STALL_SECONDS = 30
#: The first SQLite without the race between writers and checkpoints: sqlite.org/wal.html#the_wal_reset_bug
SAFE_SQLITE = (3, 51, 3)

_NO_PRIVILEGE = "42501"  # Postgres's SQLSTATE
_ENCODING = func.current_setting("server_encoding").select()
_NEXT_VERSION = update(site).values(version=site.c.version + 1).returning(site.c.version)
_NEXT_CONTENT_VERSION = _NEXT_VERSION.values(
    content_version=site.c.version + 1,
    waiting_since=func.coalesce(site.c.waiting_since, bindparam("now", type_=Instant)),
)


class Database:
    """A SQLite file or a Postgres database, created or migrated on opening. Safe to share among threads."""

    def __init__(self, location: str | PathLike[str], *, existing: bool = False) -> None:
        """`location` is a SQLAlchemy URL, or the path of a SQLite file. With `existing`, no site is made."""
        url = engines.parse(str(location))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if existing and self.is_sqlite and not Path(str(url.database)).exists():
            raise NotFound(f"db: there is no database at {url.database}")
        #: Opens the same database from another process. It holds the password: show `name` instead.
        self.url = url.render_as_string(hide_password=False)
        self.name = str(url.database if self.is_sqlite else url.set(query={}))
        self._turn = threading.Lock()  # SQLite's own waiting is by sleeps, and Postgres's takes a connection
        self._stall_limit = func.set_config("idle_in_transaction_session_timeout", f"{STALL_SECONDS}s", True)
        if self.is_sqlite:
            # A writer that began as a reader fails at once if another committed in between. Only the
            # writer gains from a large cache, since each commit empties those of the other connections.
            self._writer = engines.for_sqlite(url, "BEGIN IMMEDIATE", cache_mib=32)
            self._reader = self._autocommit = engines.for_sqlite(url, "BEGIN", cache_mib=2)
        else:
            self._writer = engines.for_postgres(url, "READ COMMITTED")
            self._reader = engines.for_postgres(url, "REPEATABLE READ")
            self._autocommit = engines.for_postgres(url, "AUTOCOMMIT")
        try:
            self._prepare(existing)
        except BaseException as error:
            self.close()
            if isinstance(error, exc.ProgrammingError):  # such as a URL's unknown option or schema
                raise self._unusable(error.orig) from None
            raise

    def _prepare(self, existing: bool) -> None:
        with self.read() as transaction:
            found = migrate.format_of(transaction.connection)
            encoding = "UTF8" if self.is_sqlite else transaction.connection.scalar(_ENCODING)
        if existing and found is None:
            raise NotFound(f"db: the database {self.name} holds no site; is that the right name?")
        if encoding != "UTF8":  # another would refuse some headlines, or cut a teaser within a character
            raise FailedPrecondition(
                f"db: {self.name} has the encoding {encoding}; make one with `createdb -E UTF8 -T template0`"
            )
        if self.is_sqlite:  # only now, since a database that is refused must stay untouched
            self._use_wal()
        if found != migrate.FORMATS[-1]:
            with self._connect(self._writer) as connection:
                migrate.upgrade(connection)

    def _use_wal(self) -> None:
        """This one statement fails at once on a lock, as when two processes open a new file together."""
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                with self._connect(self._writer.execution_options(begin="PRAGMA journal_mode=WAL")):
                    return
            except Unavailable as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        waiting.check()
        try:
            with engine.begin() as connection:
                yield connection
        except exc.DBAPIError as error:
            ours = isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError)
            if ours and getattr(error.orig, "sqlstate", None) != _NO_PRIVILEGE:
                raise
            raise self._unusable(error.orig) from error
        except exc.TimeoutError as error:
            raise self._unusable("all connections to it are busy") from error

    def _unusable(self, cause: object) -> Unavailable:
        first_line = str(cause).strip().partition("\n")[0]
        return Unavailable(f"cannot use the database {self.name}: {first_line}")

    def raw_select(self, statement: str, values: dict[str, Any]) -> list[Any]:
        """The rows of one SELECT in the driver's own spelling, for a request that is waiting.

        A transaction and a compiled query would cost several times what the database takes to answer.
        """
        waiting.check()
        try:
            with closing(self._autocommit.raw_connection()) as connection:
                try:
                    cursor = connection.cursor()
                    cursor.execute(statement, values)
                    return list(cursor.fetchall())
                except Exception:
                    connection.invalidate()  # the pool has not seen the failure, and would keep it
                    raise
        except (self._autocommit.dialect.loaded_dbapi.Error, exc.SQLAlchemyError) as error:
            raise self._unusable(error) from error

    def run_autocommit(self, statement: str) -> None:
        """Has Postgres run a statement that cannot be part of a transaction."""
        with self._connect(self._autocommit) as connection:
            connection.exec_driver_sql(statement)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A snapshot, which blocks no writer."""
        with self._connect(self._reader) as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self, *, content: bool = False, now: datetime | None = None) -> Iterator[Write]:
        """Commits when the block ends, or stores nothing. Writers take turns, so keep it short.

        `content` marks a change that the editions should be refreshed for. It waits for them from `now`.
        """
        first = _NEXT_CONTENT_VERSION if content else _NEXT_VERSION
        values = {"now": now or datetime.now(UTC)} if content else {}
        if not self._turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise self._unusable("an earlier write has not ended")
        try:
            with self._connect(self._writer) as connection:
                first = first if self.is_sqlite else first.returning(self._stall_limit)
                version = connection.scalar(first, values)
                yield Write(connection, cast(int, version))
        finally:
            self._turn.release()

    def warnings(self) -> list[str]:
        """What an operator should know about this database."""
        if self.is_sqlite and sqlite3.sqlite_version_info < SAFE_SQLITE:
            return [
                f"SQLite {sqlite3.sqlite_version} may have a rare fault when several processes write "
                "at once (mended in 3.51.3); prefer Postgres in production"
            ]
        return []

    def close(self) -> None:
        for engine in (self._reader, self._autocommit, self._writer):
            engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
