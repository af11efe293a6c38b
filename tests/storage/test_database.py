import threading
from datetime import UTC, datetime, timedelta, timezone

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, text

from broadsheet.model import Article, Event
from broadsheet.model.errors import (
    BroadsheetError,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Unavailable,
)
from broadsheet.storage import Database, articles, deletions, events, lease, readers, schema, site
from broadsheet.storage.migrate import FORMATS, SCRIPTS, VERSION_TABLE
from harness.postgres import free_port

NOW = datetime(2030, 3, 1, tzinfo=UTC)


def test_the_migrations_make_the_schema(database):
    with database.read() as transaction:
        context = MigrationContext.configure(transaction.connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_the_known_formats_are_the_migrations():
    (config := Config()).set_main_option("script_location", SCRIPTS)
    assert [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()] == [*FORMATS][
        ::-1
    ]


def test_a_failed_write_stores_nothing(database):
    with pytest.raises(ZeroDivisionError), database.write() as write:
        articles.put(write, [Article("a1")], NOW)
        raise ZeroDivisionError
    with database.read() as transaction:
        assert site.count(transaction, "articles") == 0
        assert site.get(transaction).version == 0


def test_a_read_keeps_its_snapshot(database):
    with database.read() as transaction:
        assert site.count(transaction, "articles") == 0
        with database.write() as write:
            articles.put(write, [Article("a1")], NOW)
        assert site.count(transaction, "articles") == 0


def test_a_follower_misses_no_write_among_racing_writers(database):
    def writer(name):
        for number in range(25):
            with database.write() as write:
                articles.put(write, [Article(f"{name}-{number}")], NOW)

    threads = [threading.Thread(target=writer, args=[name]) for name in "abcd"]
    for thread in threads:
        thread.start()
    seen, version, busy = [], 0, True
    while busy:
        busy = any(thread.is_alive() for thread in threads)
        with database.read() as transaction:
            seen += articles.ids_since(transaction, version)
            version = site.get(transaction).version
    assert len(seen) == len(set(seen)) == 100


def test_times_keep_their_instant_to_the_microsecond(database):
    times = [
        datetime(2030, 3, 1, 6, 0, 0, 123457, timezone(timedelta(hours=7))),
        datetime(1901, 1, 1, 0, 0, 0, 1, UTC),
        datetime(9999, 12, 31, 23, 59, 59, 999999, UTC),
    ]
    with database.write() as write:
        articles.put(write, [Article(str(n), published=time) for n, time in enumerate(times)], NOW)
        assert [a.published for a in articles.page(write, "", 9, bodies=False, space=None)] == times


def test_ids_are_text_in_the_order_of_their_bytes(database):
    ids = ["007", "7", "7.0", "A", "a", "a'; --", "é", "新"]
    with database.write() as write:
        articles.put(write, [Article(id) for id in reversed(ids)], NOW)
        assert [a.id for a in articles.page(write, "", 99, bodies=False, space=None)] == ids


def test_an_event_counts_once_and_keeps_the_extreme_times(database):
    early, late = (Event("r1", "a1", time=NOW - timedelta(hours=hours)) for hours in (5, 1))
    with database.write() as write:
        assert events.record(write, [late, late], NOW) == 1
    with database.write() as write:
        assert events.record(write, [early, late, Event("r1", "a1", time=None, undated=True)], NOW) == 2
        assert readers.get(write, ["r1"])[0].last_seen == late.time
        assert articles.first_seen_since(write, 0) == [("a1", early.time)]


def test_forgetting_deletions_moves_the_horizon(database):
    with database.write() as write:
        articles.put(write, [Article("a1")], NOW)
        assert articles.remove(write, ["a1", "unknown"], NOW) == 1
        deleted_at = write.version
    with database.write() as write:
        deletions.forget(write, NOW)
        assert deletions.since(write, "article", 0) == ["a1"]
        deletions.forget(write, NOW + timedelta(seconds=1))
        assert deletions.since(write, "article", 0) == []
        assert site.get(write).horizon == deleted_at


def test_the_lease_has_one_holder_until_it_runs_out(database):
    minute = timedelta(minutes=1)
    with database.write() as write:
        first = lease.take(write, NOW, NOW + minute)
        assert lease.take(write, NOW + minute / 2, NOW + 2 * minute) is None
        second = lease.take(write, NOW + 2 * minute, NOW + 3 * minute)
        assert (lease.holds(write, first), lease.holds(write, second)) == (False, True)


def test_another_programs_tables_are_left_alone(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/cms.db")
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE articles (headline TEXT)"))
    engine.dispose()
    with pytest.raises(FailedPrecondition, match="already has tables named articles"):
        Database(tmp_path / "cms.db")


def test_a_database_that_cannot_be_used_says_why(tmp_path):
    (tmp_path / "notes.txt").write_text("These are notes, and they are not a database at all.")
    with pytest.raises(Unavailable, match="not a database"):
        Database(tmp_path / "notes.txt")
    with pytest.raises(Unavailable, match="does not exist"):
        Database(tmp_path / "missing" / "site.db")
    with pytest.raises(InvalidArgument, match="mysql is not supported"):
        Database("mysql://127.0.0.1/site")
    with pytest.raises(Unavailable, match="refused") as caught:
        Database(f"postgresql://editor:s3cret@127.0.0.1:{free_port()}/site")
    assert "s3cret" not in str(caught.value)


def test_a_postgres_that_is_set_up_wrongly_says_how(postgres):
    empty, used = postgres.new_database(), postgres.new_database()
    Database(used).close()
    with psycopg.connect(empty, autocommit=True) as server:
        server.execute("CREATE ROLE guest LOGIN")
        server.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        for encoding in ("latin1", "sql_ascii"):
            server.execute(f"CREATE DATABASE in_{encoding} ENCODING '{encoding}' TEMPLATE template0")
    for location, complaint in (
        (empty.replace("postgres@", "guest@"), "permission denied for schema"),
        (used.replace("postgres@", "guest@"), "permission denied for table"),
        (f"{empty}?sslmod=require", "invalid connection option"),
        (f"{empty}?options=-csearch_path%3Dabsent", "no schema"),
        (postgres.url("in_latin1"), "encoding LATIN1"),
        (postgres.url("in_sql_ascii"), "encoding SQL_ASCII"),
    ):
        with pytest.raises(BroadsheetError, match=complaint):
            Database(location)


def test_a_site_that_must_exist_is_not_made(db):
    for _ in range(2):
        with pytest.raises(NotFound):
            Database(db, existing=True)
    Database(db).close()
    Database(db, existing=True).close()


def test_a_connection_that_dies_during_a_glance_is_dropped_quietly(postgres, caplog):
    with Database(postgres.new_database()) as database:
        with pytest.raises(Unavailable, match="terminating"):
            database.raw_select("SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(5)", {})
        assert database.raw_select("SELECT 1", {}) == [(1,)]
    assert not caplog.records
