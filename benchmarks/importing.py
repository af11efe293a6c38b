"""Importing Globo's clicks: time beside a bare load of the same rows, and memory at ten times the size.

    python -m benchmarks.importing [--clicks N]

The peer is Python's csv and sqlite3 modules, filling the same table and indexes in commits of the same
size. It checks nothing, derives no ids and keeps no readers. Exits 1 if memory grows by over a quarter.
"""

import argparse
import csv
import gzip
import sqlite3
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import DATA
from benchmarks.commands import measure
from broadsheet.server.importing.spool import CHUNK
from broadsheet.storage import Database

MOST_GROWTH = 1.25


def first_clicks(count, folder):
    path = folder / f"{count}.csv"
    with gzip.open(DATA / "globo" / "clicks.csv.gz", "rb") as log, path.open("wb") as file:
        file.writelines(islice(log, count + 1))
    return path


def imported(path):
    """The real command, into a new SQLite file."""
    done = measure("import", "events", path, "--db", path.with_suffix(".db"))
    return {
        "added": done.output["added"],
        "seconds": round(done.seconds, 1),
        "cpu_seconds": round(done.cpu_seconds, 1),
        "peak_mb": round(done.peak_megabytes),
    }


def bare_cpu_seconds(path):
    Database(location := path.with_suffix(".bare.db")).close()
    connection = sqlite3.connect(location)
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA cache_size=-32768")
    insert = "INSERT INTO events (id, version, reader, article, kind, time, counted, feed) VALUES "
    started = time.process_time()
    with path.open(newline="") as file:
        rows = enumerate(islice(csv.reader(file), 1, None))
        while chunk := [(f"{n:031}", *row[:3]) for n, row in islice(rows, CHUNK["events"])]:
            with connection:
                connection.executemany(insert + "(?1, 1, ?2, ?3, 'click', ?4 * 1000, ?4 * 1000, '')", chunk)
    connection.close()
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clicks", type=int, default=2_988_181)
    clicks = parser.parse_args().clicks
    with TemporaryDirectory() as folder:
        tenth = imported(first_clicks(clicks // 10, Path(folder)))
        whole = imported(path := first_clicks(clicks, Path(folder)))
        growth = whole["peak_mb"] / tenth["peak_mb"]
        print(f"a tenth: {tenth}\nall: {whole}\nmemory at ten times the size: {growth:.2f} x", flush=True)
        bare = bare_cpu_seconds(path)
    print(f"bare load: {bare:.1f} CPU seconds; the import takes {whole['cpu_seconds'] / bare:.1f} x that")
    return growth > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
