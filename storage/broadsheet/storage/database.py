"""Opening a database, and the transactions that everything else runs in."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, cast

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, update

from broadsheet.model.errors import InvalidArgument, NotFound, Unavailable
from broadsheet.storage import migrate
from broadsheet.storage.schema import site
from broadsheet.storage.transaction import Transaction, Write

LOCK_WAIT_SECONDS = 60
CONNECT_SECONDS = 5
#: Postgres ends the transaction of a writer that stalls for this long, since it holds up all the others.
STALL_SECONDS = 30
#: The first SQLite without the race between writers and checkpoints: sqlite.org/wal.html#the_wal_reset_bug
SAFE_SQLITE = (3, 51, 3)

_NEXT_VERSION = update(site).values(version=site.c.version + 1).returning(site.c.version)
_NEXT_CONTENT_VERSION = _NEXT_VERSION.values(content_version=site.c.version + 1)


class Database:
    """A SQLite file or a Postgres database, created or migrated on opening. Safe to share among threads."""

    def __init__(self, location: str | PathLike[str], *, existing: bool = False) -> None:
        """`location` is a SQLAlchemy URL, or the path of a SQLite file. With `existing`, no file is made."""
        url = _parse(str(location))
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
            self._writer = _sqlite_engine(url, "BEGIN IMMEDIATE", cache_mib=32)
            self._reader = self._glancer = _sqlite_engine(url, "BEGIN", cache_mib=2)
        else:
            self._writer = _postgres_engine(url, "READ COMMITTED")
            self._reader = _postgres_engine(url, "REPEATABLE READ")
            self._glancer = _postgres_engine(url, "AUTOCOMMIT")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.read() as transaction:
            current = migrate.is_current(transaction.connection)
        if self.is_sqlite:  # only now, since a database that is refused must stay untouched
            self._use_wal()
        if not current:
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
        try:
            with engine.begin() as connection:
                yield connection
        except exc.DBAPIError as error:
            if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
                raise
            raise self._unusable(error.orig) from error
        except exc.TimeoutError as error:
            raise self._unusable("all connections to it are busy") from error

    def _unusable(self, cause: object) -> Unavailable:
        first_line = str(cause).strip().partition("\n")[0]
        return Unavailable(f"cannot use the database {self.name}: {first_line}")

    def glance(self, statement: str, values: dict[str, Any]) -> list[Any]:
        """The rows of one SELECT in the driver's own spelling, for a request that is waiting.

        A transaction and a compiled query would cost several times what the database takes to answer.
        """
        try:
            with closing(self._glancer.raw_connection()) as connection:
                cursor = connection.cursor()
                cursor.execute(statement, values)
                return list(cursor.fetchall())
        except (self._glancer.dialect.loaded_dbapi.Error, exc.SQLAlchemyError) as error:
            raise self._unusable(error) from error

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A snapshot, which blocks no writer."""
        with self._connect(self._reader) as connection:
            yield Transaction(connection)

    @contextmanager
    def write(self, *, content: bool = False) -> Iterator[Write]:
        """Commits when the block ends, or stores nothing. Writers take turns, so keep it short.

        `content` marks a change that the editions should be refreshed for.
        """
        first = _NEXT_CONTENT_VERSION if content else _NEXT_VERSION
        if not self._turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise self._unusable("an earlier write has not ended")
        try:
            with self._connect(self._writer) as connection:
                version = connection.scalar(first if self.is_sqlite else first.returning(self._stall_limit))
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
        for engine in (self._reader, self._glancer, self._writer):
            engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _parse(location: str) -> URL:
    try:
        url = make_url(location) if "://" in location else URL.create("sqlite", database=location)
    except (exc.ArgumentError, ValueError):
        raise InvalidArgument(
            "db: not a valid URL; use postgresql://USER@HOST/NAME or a file's path"
        ) from None
    if "@" in (url.host or "") or ("://" not in location and "password=" in location):
        # Part of the password would be taken for a name, and shown.
        raise InvalidArgument("db: use postgresql://USER:PASSWORD@HOST/NAME, with any @ in a password as %40")
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend != "sqlite":
        raise InvalidArgument(f"db: {backend} is not supported; use SQLite or Postgres")
    if not url.database or url.database == ":memory:":
        raise InvalidArgument("db: SQLite needs a file, because the server and the worker share it")
    path = Path(url.database).expanduser().absolute()
    if not path.parent.is_dir():
        raise Unavailable(f"cannot use the database {path}: the folder {path.parent} does not exist")
    return URL.create("sqlite", database=str(path))


_create_engine = partial(
    create_engine,
    hide_parameters=True,
    json_serializer=partial(json.dumps, ensure_ascii=False, separators=(",", ":")),
)


def _postgres_engine(url: URL, isolation: str) -> Engine:
    # A host that falls silent is noticed in seconds, where the kernel would take a quarter of an hour.
    silence = {"keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 15_000}
    options = {"connect_timeout": CONNECT_SECONDS, "client_encoding": "utf8"} | silence | dict(url.query)
    return _create_engine(
        url, pool_size=4, max_overflow=7, pool_pre_ping=True, connect_args=options, isolation_level=isolation
    )


def _sqlite_engine(url: URL, opening: str, cache_mib: int) -> Engine:
    engine = _create_engine(url, max_overflow=-1, connect_args={"timeout": LOCK_WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.isolation_level = None  # the driver would open no transaction for a SELECT
        connection.execute("PRAGMA secure_delete=ON")  # what is erased does not linger in free pages
        connection.execute("PRAGMA synchronous=FULL")  # an acknowledged write survives a power cut
        connection.execute(f"PRAGMA cache_size=-{cache_mib << 10}")
        connection.execute(f"PRAGMA journal_size_limit={64 << 20}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        connection.exec_driver_sql(connection.get_execution_options().get("begin", opening))

    return engine
