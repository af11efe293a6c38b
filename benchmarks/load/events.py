"""Globo's clicks a second through the stream, against the driver's own insert of the same rows.

Both go into the same table with its indexes, in batches of 1,000, and wait for the disk at each commit.
"""

import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime

import psycopg

from benchmarks.load import sites
from broadsheet.client import Event
from broadsheet.storage import Database
from broadsheet.storage.transaction import chunks
from harness.postgres import Postgres
from harness.running import serve_command

EVENTS, BATCH, ROUNDS, TARGET = 200_000, 1000, 3, 0.3
_INSERT = "INSERT INTO events (id, version, reader, article, kind, time, counted, feed) "
_TYPES = ("text", "bigint", "text", "text", "text", "bigint", "bigint", "text")


def timed(work):
    began = time.perf_counter()
    work()
    return EVENTS / (time.perf_counter() - began)


def streamed(db, batches):
    with serve_command(db, "--no-worker", "--log-level", "error") as (_, news):
        per_second = timed(lambda: news.record_stream(batches))
        assert news.status().events == EVENTS
    return per_second


def bare(db, batches):
    Database(db).close()
    rows = [
        [
            (e.id, version, e.reader, e.article, e.kind, *[round(e.time.timestamp() * 1e6)] * 2, "")
            for e in batch
        ]
        for version, batch in enumerate(batches)
    ]
    if "://" in db:  # as arrays, which is several times as fast as psycopg's executemany
        statement = f"{_INSERT} SELECT * FROM unnest({', '.join(f'%b::{kind}[]' for kind in _TYPES)})"
        columns = [list(map(list, zip(*batch, strict=True))) for batch in rows]
        with psycopg.connect(db, autocommit=True) as connection:
            return timed(lambda: [connection.execute(statement, batch) for batch in columns])
    with closing(sqlite3.connect(db)) as connection:
        connection.executescript("PRAGMA synchronous=FULL; PRAGMA cache_size=-32768")
        statement = f"{_INSERT} VALUES ({', '.join('?' * len(_TYPES))})"
        return timed(lambda: [(connection.executemany(statement, b), connection.commit()) for b in rows])


def main():
    events = [
        Event(
            str(click["user_id"]),
            str(click["article_id"]),
            time=datetime.fromtimestamp(click["timestamp_ms"] / 1000, UTC),
        )
        for click in sites.globo_clicks()[:EVENTS].to_pylist()
    ]
    batches, misses = list(chunks(events, BATCH)), {}
    print("| Database | Events a second | Bare insert | Ratio | Target |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        empties = {
            "SQLite": lambda: f"{tempfile.mkdtemp(dir=folder)}/site.db",
            "Postgres": postgres.new_database,
        }
        for name, empty in empties.items():
            rounds = [(streamed(empty(), batches), bare(empty(), batches)) for _ in range(ROUNDS)]
            ours, most = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {ours:,.0f} | {most:,.0f} | {ours / most:.2f} | {TARGET} |", flush=True)
            misses[name] = ours < TARGET * most
    sites.verdict(misses)


if __name__ == "__main__":
    main()
