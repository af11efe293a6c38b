"""Opening a database, and the transactions that everything else runs in."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url, update

from broadsheet.model.errors import InvalidArgument, Unavailable
from broadsheet.storage import migrate
from broadsheet.storage.schema import site
from broadsheet.storage.transaction import Transaction, Write

LOCK_WAIT_SECONDS = 60
CONNECT_SECONDS = 5
#: The first SQLite without the race between writers and checkpoints: sqlite.org/wal.html#the_wal_reset_bug
SAFE_SQLITE = (3, 51, 3)

_NEXT_VERSION = update(site).values(version=site.c.version + 1).returning(site.c.version)
_NEXT_CONTENT_VERSION = _NEXT_VERSION.values(content_version=site.c.version + 1)


class Database:
    """A SQLite file or a Postgres database, created or migrated on opening. Safe to share among threads."""

    def __init__(self, location: str | PathLike[str]) -> None:
        """`location` is a SQLAlchemy URL, or the path of a SQLite file."""
        url = _parse(str(location))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        #: Opens the same database from another process. It holds the password: show `name` instead.
        self.url = url.render_as_string(hide_password=False)
        self.name = str(url.database if self.is_sqlite else url.set(query={}))
        self._engine = _sqlite_engine(url) if self.is_sqlite else _postgres_engine(url)
        snapshot = {} if self.is_sqlite else {"isolation_level": "REPEATABLE READ"}
        self._reader = self._engine.execution_options(**snapshot)
        self._writer = self._engine.execution_options(begin="BEGIN IMMEDIATE")
        try:
            self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        with self.read() as transaction:
            if migrate.is_current(transaction.connection):
                return
        with self._connect(self._writer) as connection:
            migrate.upgrade(connection)

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.begin() as connection:
                yield connection
        except exc.DBAPIError as error:
            if isinstance(error, exc.IntegrityError | exc.ProgrammingError | exc.DataError):
                raise
            cause = str(error.orig).strip().partition("\n")[0]
            raise Unavailable(f"cannot use the database {self.name}: {cause}") from error
        except exc.TimeoutError as error:
            raise Unavailable(f"all connections to the database {self.name} are busy") from error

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
        with self._connect(self._writer) as connection:
            version = connection.execute(_NEXT_CONTENT_VERSION if content else _NEXT_VERSION).scalar_one()
            yield Write(connection, version)

    def warnings(self) -> list[str]:
        """What an operator should know about this database."""
        if self.is_sqlite and sqlite3.sqlite_version_info < SAFE_SQLITE:
            return [
                f"SQLite {sqlite3.sqlite_version} may have a rare fault when several processes write "
                "at once (mended in 3.51.3); prefer Postgres in production"
            ]
        return []

    def close(self) -> None:
        self._engine.dispose()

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


def _postgres_engine(url: URL) -> Engine:
    options = {"connect_timeout": CONNECT_SECONDS, "client_encoding": "utf8"} | dict(url.query)
    return _create_engine(url, pool_size=4, max_overflow=8, pool_pre_ping=True, connect_args=options)


def _sqlite_engine(url: URL) -> Engine:
    engine = _create_engine(url, max_overflow=-1, connect_args={"timeout": LOCK_WAIT_SECONDS})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        connection.isolation_level = None  # the driver would open no transaction for a SELECT
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")  # an acknowledged write survives a power cut
        connection.execute("PRAGMA cache_size=-32768")
        connection.execute(f"PRAGMA journal_size_limit={64 << 20}")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A writer that began as a reader fails at once if another committed in between.
        connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))

    return engine
