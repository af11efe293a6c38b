"""Backups taken while serving, and restored into either kind of database."""

import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import inspect

from broadsheet.client import Article, Event, Variant
from broadsheet.model.errors import (
    BroadsheetError,
    Conflict,
    FailedPrecondition,
    InvalidArgument,
    Unauthenticated,
)
from broadsheet.model.records import now
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.newsroom.operating.backups import back_up, restore
from broadsheet.server.worker.lease import holding
from broadsheet.storage import Database, bulk, migrate
from broadsheet.storage.schema import metadata
from harness.running import eventually, ids, served
from tests.custody.sites import awkward, command, rows, stock, tidied


@pytest.fixture
def file(tmp_path):
    (tmp_path / "kept").mkdir()
    return tmp_path / "kept" / "monday.db"


@pytest.fixture
def sound(tmp_path, file):
    """A backup of a small site."""
    with Database(tmp_path / "source.db") as database:
        with served(database) as news:
            stock(news, now())
        back_up(database, file)
    return file


def test_every_table_of_a_database_is_among_those_copied(database):
    with database.read() as transaction:
        present = set(inspect(transaction.connection).get_table_names())
    assert set(metadata.tables) == present - {migrate.VERSION_TABLE}
    # A serial key's counter is outside its table, so a restored one would give used numbers again.
    assert [table.name for table in metadata.sorted_tables if table.autoincrement_column is not None] == []


def test_a_site_moves_to_postgres_and_back_unchanged(tmp_path, file, postgres):
    first, second, third = tmp_path / "first.db", postgres.new_database(), tmp_path / "third.db"
    with Database(first) as database:
        with served(database) as news:
            stock(news, now())
            awkward(news, now())
            news.delete_articles(["a11"])
            news.opt_out(["r29"])
            news.run_worker(3)
            news.audit()
            news.start_experiment("trial", [Variant("a"), Variant("b", "trending")])
            hits, editions = news.search(vector=[1, 1, 0]), [ids(edition) for edition in news.editions()]
        tidied(database, now())
        before = rows(database)

    assert command("backup", file, "--db", first)["tables"] == {name: len(before[name]) for name in before}
    assert command("restore", file, "--db", second)["tables"]["events"] == 60
    command("backup", file, "--db", second, "--replace")
    command("restore", file, "--db", third)
    command("restore", second, "--db", direct := tmp_path / "direct.db")

    for db in (second, third, direct):
        with Database(db) as database:
            assert rows(database) == before
    for db in (second, third):
        with Database(db) as database, served(database) as news:
            assert news.search(vector=[1, 1, 0]) == hits
            assert [ids(edition) for edition in news.editions()] == editions != []
            assert news.record([Event("r29", "a0"), Event("r0", "a1")]) == 1


def test_a_backup_is_one_moment_and_holds_up_no_write(database, news, file):
    stock(news, now())
    before, written = rows(database), []

    def write_meanwhile(stage, done, total):
        written.append(news.record([Event(f"during {stage}", "a0")]))

    back_up(database, file, write_meanwhile)
    assert len(written) > 5 and news.status().events == 60 + len(written)
    with Database(file) as copy:
        assert rows(copy) == before


def test_the_server_backs_up_only_into_the_folder_that_its_operator_set(db, news, file):
    stock(news, now())
    with pytest.raises(FailedPrecondition, match="--backup-folder"):
        news.back_up()
    command("configure", "--backup-folder", file.parent, "--db", db)
    news._call("UpdateSettings", 60, settings=type(news.configure())(backup_folder=str(file.parent.parent)))
    made = news.back_up()
    written = next(file.parent.glob("*.db"))
    assert (made.file, made.size, made.tables["articles"]) == (str(written), written.stat().st_size, 12)
    assert written.stat().st_mode & 0o077 == 0
    assert sorted(path.name for path in file.parent.iterdir()) == [written.name, f"{written.name}.sha256"]


def test_a_copy_that_differs_is_not_kept(database, news, file, monkeypatch):
    stock(news, now())
    insert = bulk.insert

    def carelessly(write, table, columns):
        changed = {"feed": ["changed", *columns["feed"][1:]]} if table.name == "events" else {}
        insert(write, table, columns | changed)

    monkeypatch.setattr(bulk, "insert", carelessly)
    with pytest.raises(BroadsheetError, match="table events differs"):
        back_up(database, file)
    assert list(file.parent.iterdir()) == []


def test_a_backup_overwrites_nothing_by_mistake(tmp_path, sound):
    kept = sound.read_bytes()
    with Database(tmp_path / "source.db") as database:
        with pytest.raises(FailedPrecondition, match="exists"):
            back_up(database, sound)
        with pytest.raises(FailedPrecondition, match="in use"):
            back_up(database, tmp_path / "source.db", replace=True)
        with pytest.raises(InvalidArgument, match="folder that exists"):
            back_up(database, tmp_path / "nowhere" / "copy.db")
    with Database(tmp_path / "mistyped.db") as database, pytest.raises(FailedPrecondition, match="nothing"):
        back_up(database, sound, replace=True)
    assert sound.read_bytes() == kept


def _edit(file, statement):
    file.with_name(f"{file.name}.sha256").unlink()
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute(statement)


def _cut(file):
    _edit(file, "SELECT 1")
    file.write_bytes(file.read_bytes()[:-5000])


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda file: file.write_bytes(file.read_bytes().replace(b"Story 3", b"Story 4")), "damaged"),
        (_cut, "cannot read"),
        (lambda file: _edit(file, f"DROP TABLE {migrate.VERSION_TABLE}"), "cannot read"),
        (lambda file: _edit(file, f"UPDATE {migrate.VERSION_TABLE} SET version_num = '999'"), "newer"),
        (lambda file: file.unlink(), "no file"),
    ],
    ids=["one byte", "cut short", "foreign", "newer", "missing"],
)
def test_a_bad_backup_is_refused_before_a_database_is_made(tmp_path, sound, spoil, complaint):
    spoil(sound)
    with pytest.raises(BroadsheetError, match=complaint):
        restore(str(sound), str(tmp_path / "new.db"))
    assert not (tmp_path / "new.db").exists()


def test_a_restore_that_stops_halfway_changes_nothing(db, database, news, sound):
    news.put_articles([Article("own", "Kept")])
    before, kept = rows(database), sound.read_bytes()
    with pytest.raises(FailedPrecondition, match="--replace"):
        restore(str(sound), db)

    def interrupt(stage, done, total):
        if stage == "copying readers":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        restore(str(sound), db, interrupt, replace=True)
    assert rows(database) == before and sound.read_bytes() == kept


def test_a_site_that_is_replaced_keeps_its_own_keys(db, database, sound, tmp_path):
    secret = keys.create(database, "shop", "read", now())
    restore(str(sound), db, replace=True)  # which has none, and would open the site
    ring = keys.Keyring(database)
    assert not ring.open and ring.admit(secret, "read").name == "shop"

    back_up(database, sound, replace=True)
    keys.revoke(database, "shop", now())
    restore(str(sound), db, replace=True)
    with pytest.raises(Unauthenticated):
        keys.Keyring(database).admit(secret, "read")
    restore(str(sound), str(tmp_path / "new.db"))
    with Database(tmp_path / "new.db") as new:
        assert keys.Keyring(new).admit(secret, "read").name == "shop"


def test_running_processes_follow_a_restore(db, database, news, sound):
    news.put_articles([Article("own", vector=[1, 2])])  # a space with the backup's id, but other vectors
    for _ in range(5):
        news.record([Event("r0", "own")])
    assert ids(news.search(vector=[1, 2])) == ["own"] and ids(news.feed("r0")) == []
    waiting = threading.Thread(target=news.record, args=[[Event("late", "a1")]])

    def write_meanwhile(stage, done, total):
        if stage == "copying articles":
            waiting.start()

    with holding(database) as lease:
        restore(str(sound), db, write_meanwhile, replace=True)
        with pytest.raises(Conflict), lease.write():
            pass
    waiting.join()
    eventually(lambda: len(ids(news.feed("r0", 20))) == 10)
    assert news.status().events == 61
    news.put_articles([Article("new", vector=[1, 1, 1])])
    assert ids(news.search(vector=[1, 1, 1], k=1)) == ["new"]


def test_a_site_that_is_replaced_keeps_its_opt_outs(db, database, news, sound):
    news.opt_out(["r1", "never seen"])
    restore(str(sound), db, replace=True)
    assert news.record([Event("r1", "a1"), Event("never seen", "a1")]) == 0
    erased, other = news.export_reader("r1"), news.export_reader("r2")
    assert (erased.opted_out, erased.reader, erased.events) == (True, None, [])
    assert other.events and not other.opted_out
