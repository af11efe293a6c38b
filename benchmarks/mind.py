"""MIND as an operator would run it, on SQLite and on Postgres: import, serve, read feeds, switch indexes."""

import random
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from benchmarks import DATA
from benchmarks.commands import measure
from broadsheet.client import BroadsheetError, Event
from harness.postgres import Postgres
from harness.running import eventually, serve_command

CLICKS, READERS = 15, 10


def leaning(news, sections, section, seed=0):
    """The share of each new reader's feed that is in the section where they clicked at random."""
    chance, shares = random.Random(seed), []
    for number in range(READERS):
        reader = f"new-{section}-{number}"
        news.record(Event(reader, article) for article in chance.sample(sections[section], CLICKS))
        shares.append(sum(item.article.section == section for item in news.feed(reader).items) / 10)
    return shares


@contextmanager
def traffic(news):
    """Searches and asks for feeds until the block ends, and counts how the calls went."""
    counts, done = {"answered": 0, "failed": 0}, threading.Event()

    def ask():
        while not done.wait(0.01):
            try:
                full = len(news.search("election results")) == len(news.feed("new-sports-0").items) == 10
            except BroadsheetError:
                full = False
            counts["answered" if full else "failed"] += 2

    (thread := threading.Thread(target=ask)).start()
    try:
        yield counts
    finally:
        done.set()
        thread.join()


def tour(db):
    figures = {"import, s": round(measure("import", "mind", DATA / "mind", "--db", db).seconds)}
    began = time.perf_counter()
    with serve_command(db) as (_, news):
        figures["editions"] = len(eventually(lambda: news.editions(limit=1), patience=600))
        figures["from serve to editions, s"] = round(time.perf_counter() - began)
        sections = defaultdict(list)
        for article in news.list_articles():
            sections[article.section].append(article.id)
        for section in ("sports", "foodanddrink"):
            front = sum(item.article.section == section for item in news.feed("unknown").items) / 10
            shares = leaning(news, sections, section)
            figures[f"{section} in the feed: mean, least, front page"] = (
                sum(shares) / READERS,
                min(shares),
                front,
            )
        with traffic(news) as counts:
            for index in ("kdtree", "lsh"):
                measure("reindex", "--index", index, "--db", db)
                eventually(lambda index=index: news.status().index == index)
                audit = measure("audit", "--db", db).output
                figures[f"{index}: recall, on the server, speed-up"] = (
                    audit["recall"],
                    news.audit().recall,
                    audit["speedup"],
                )
        figures["calls while switching: answered, failed"] = (counts["answered"], counts["failed"])
    return figures


def main():
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres:
        columns = [tour(Path(folder) / "mind.db"), tour(postgres.new_database())]
    print("| | SQLite | Postgres |\n|---|---|---|")
    for name in columns[0]:
        cells = (column[name] if isinstance(column[name], tuple) else [column[name]] for column in columns)
        print(
            f"| {name} | "
            + " | ".join(", ".join(f"{round(value, 3):g}" for value in cell) for cell in cells)
            + " |"
        )


if __name__ == "__main__":
    main()
