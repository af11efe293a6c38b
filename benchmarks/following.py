"""Measures how soon one server acts on what was written through another. It fails past two seconds.

The time runs from a write's acknowledgement to the first reply of the other server that shows it.
"""

import argparse
import random
import statistics
import tempfile
import time
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np

from broadsheet.client import Article, Client, Event, Unauthenticated
from broadsheet.model.records import now
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.storage import Database
from harness.postgres import Postgres
from harness.running import ids, serve_command

BOUND, GIVE_UP = 2, 10  # seconds
DIMENSION = 64
FLAGS = ("--no-worker", "--log-level", "error")


def writes(database, here, there, name, vector):
    """Each kind of write, as its name, a function that makes it, and one that says whether it shows."""

    def found():
        return name in ids(there.search(vector=vector, k=1))

    yield "article", lambda: here.put_articles([Article(name, vector=vector)]), found
    yield "rule", lambda: here.retract(name), lambda: not found()

    top = ids(there.feed(name))[0]  # from now on, the other server has this reader in memory
    yield "event", lambda: here.record([Event(name, top)]), lambda: top not in ids(there.feed(name))
    yield "erasure", lambda: here.delete_readers([name]), lambda: top in ids(there.feed(name))

    secrets = []

    def admitted():
        with Client(there.address, key=secrets[0] if secrets else None) as caller, suppress(Unauthenticated):
            return bool(caller.edition(limit=1))
        return False

    yield "new key", lambda: secrets.append(keys.create(database, name, "read", now())), admitted
    yield "revoked key", lambda: keys.revoke(database, name, now()), lambda: not admitted()


def delay(write, shows):
    time.sleep(random.uniform(0, 0.2))  # or every write would come just after the other server had looked
    assert not shows(), "it showed before it was written"
    write()
    began = time.perf_counter()
    while not shows() and time.perf_counter() - began < GIVE_UP:
        time.sleep(0.005)
    return time.perf_counter() - began


def measure(db, articles, rounds):
    """The delays in seconds, by kind of write."""
    vectors, delays = np.random.default_rng(0).normal(size=(articles + rounds, DIMENSION)), {}
    with Database(db) as database:
        Intake(database).put_articles([Article(f"a{n}", vector=vectors[n]) for n in range(articles)])
        key = keys.create(database, "benchmark", "admin", now())
        with (
            serve_command(db, *FLAGS, key=key) as (_, here),
            serve_command(db, *FLAGS, key=key) as (_, there),
        ):
            for n, vector in enumerate(vectors[articles:]):
                for kind, write, shows in writes(database, here, there, f"new{n}", vector):
                    delays.setdefault(kind, []).append(delay(write, shows))
    return delays


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", nargs="+", choices=["postgres", "sqlite"], default=["postgres", "sqlite"])
    parser.add_argument("--articles", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=6, help="writes of each kind")
    options, worst = parser.parse_args(), 0
    print(f"{'':24}{'median ms':>10}{'worst ms':>10}")
    for on in options.on:
        with (
            tempfile.TemporaryDirectory() as folder,
            Postgres(durable=True) if on == "postgres" else nullcontext() as postgres,
        ):
            db = postgres.new_database() if postgres else Path(folder, "site.db")
            for kind, seconds in measure(db, options.articles, options.rounds).items():
                print(f"{on:10}{kind:14}{statistics.median(seconds) * 1000:10.0f}{max(seconds) * 1000:10.0f}")
                worst = max(worst, *seconds)
    if worst > BOUND:
        raise SystemExit(f"MISSED: a write took {worst:.1f} seconds to show, and the bound is {BOUND}")


if __name__ == "__main__":
    main()
