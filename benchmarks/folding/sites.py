"""The public logs as databases of release 0.1, made once in the cache. Each measurement takes a copy."""

import gzip
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from benchmarks import CACHE, DATA, release
from benchmarks.commands import measure


def _run(*arguments):
    measure(*arguments, command=release.command())


def _globo(db, clicks=DATA / "globo" / "clicks.csv.gz"):
    _run("import", "articles", DATA / "globo" / "articles.csv.gz", "--db", db)
    _run("import", "events", clicks, "--db", db)


def _small(db):
    """3% of Globo's readers."""
    kept = np.random.default_rng(0).random(400_000) < 0.03
    with gzip.open(DATA / "globo" / "clicks.csv.gz", "rt") as lines, tempfile.TemporaryDirectory() as folder:
        clicks = Path(folder, "clicks.csv")
        clicks.write_text(next(lines) + "".join(line for line in lines if kept[int(line.partition(",")[0])]))
        _globo(db, clicks)


def _clustered(db):
    shutil.copy(stored("globo"), db)
    _run("cluster", "--db", db)


def _tenth(db):
    """Globo, clustered, with only the latest tenth of its events."""
    shutil.copy(stored("clustered"), db)
    with closing(sqlite3.connect(db)) as connection, connection:
        tenth = "SELECT count(*) / 10 FROM events"
        first = f"SELECT counted FROM events ORDER BY counted DESC LIMIT 1 OFFSET ({tenth})"
        connection.execute(f"DELETE FROM events WHERE counted <= ({first})")


_MAKERS = {
    "globo": _globo,
    "small": _small,
    "mind": lambda db: _run("import", "mind", DATA / "mind", "--db", db),
    "clustered": _clustered,
    "tenth": _tenth,
}


def stored(name):
    if not (path := CACHE / f"folding-{name}.db").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            _MAKERS[name](made := Path(folder, "site.db"))
            made.rename(path)
    return path


@contextmanager
def copy_of(name):
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copy(stored(name), Path(folder, "site.db")))


def latest_clicks(db, count):
    """(reader, article, microseconds), oldest first."""
    with closing(sqlite3.connect(db)) as connection:
        query = "SELECT reader, article, counted FROM events ORDER BY counted DESC LIMIT ?"
        return connection.execute(query, [count]).fetchall()[::-1]
