"""Opening a database that is newer, somebody else's, or being migrated by another process."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from broadsheet.client import Event, FailedPrecondition
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.storage import Database, migrate, site
from tests.custody.sites import rows

NEWER = f"UPDATE {migrate.VERSION_TABLE} SET version_num = '999'"
OPENER = """
import sys
from broadsheet.storage import Database
print(flush=True)
for db in sys.stdin:
    with Database(db.strip()) as database, database.write():
        pass
    print(flush=True)
"""


def test_a_newer_database_is_refused_with_its_rows_untouched(db, database):
    Intake(database).record([Event("r1", "a1")])
    with database.write() as write:
        write.connection.exec_driver_sql(NEWER)
    before = rows(database)
    with pytest.raises(FailedPrecondition, match="format 999, from a newer broadsheet"):
        Database(db)
    assert rows(database) == before


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_refused_file_keeps_every_byte(tmp_path, journal):
    Database(newer := tmp_path / "newer.db").close()
    foreign = tmp_path / "foreign.db"
    for file, change, complaint in [
        (newer, NEWER, "newer"),
        (foreign, "CREATE TABLE events (x)", "not broad"),
    ]:
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            connection.execute(f"PRAGMA journal_mode={journal}")
            connection.execute(change)
        before = file.read_bytes()
        with pytest.raises(FailedPrecondition, match=complaint):
            Database(file)
        assert file.read_bytes() == before
    assert sorted(tmp_path.iterdir()) == [foreign, newer]


def test_processes_that_start_at_once_migrate_a_database_once(tmp_path, postgres):
    command, pipes = [sys.executable, "-c", OPENER], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, bufsize=0, **pipes) as first,
        subprocess.Popen(command, bufsize=0, **pipes) as second,
    ):
        assert first.stdout.readline() and second.stdout.readline()
        for db in [*(tmp_path / f"{n}.db" for n in range(15)), *(postgres.new_database() for _ in range(3))]:
            for process in (first, second):
                process.stdin.write(f"{db}\n".encode())
            assert first.stdout.readline() and second.stdout.readline(), "one of them failed"
            with Database(db) as database, database.read() as transaction:
                assert site.get(transaction).version == 2
