"""The sites that take the load. Each is built once, and kept in the cache."""

import random
import string
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow.csv

from benchmarks import CACHE, DATA, release
from benchmarks.commands import measure
from broadsheet.model import Article, Event
from broadsheet.model.records import now
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.server.worker.refreshing import stored_model
from broadsheet.storage import Database
from harness.running import COMMAND

ARTICLES, DIMENSION, TOPICS, CLICKS_EACH = 100_000, 128, 32, 4


def _cached(name, fill, command=COMMAND):
    path = CACHE / "load" / f"{name}.db"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            fill(draft := Path(folder) / "site.db")
            measure("cluster", "--db", draft, command=command)
            draft.rename(path)
    return path


def globo_clicks():
    """The columns user_id, article_id and timestamp_ms, in order of time."""
    return pyarrow.csv.read_csv(DATA / "globo" / "clicks.csv.gz")


def latest_globo_clicks():
    """Pairs of a reader and an article, to send again."""
    latest = globo_clicks()[-20_000:].to_pydict()
    return list(zip(map(str, latest["user_id"]), map(str, latest["article_id"]), strict=True))


def globo(released=False):
    """If it is `released`, release 0.1 makes it, and so can serve it."""
    command = release.command() if released else COMMAND

    def fill(db):
        for kind, file in (("articles", "articles.csv.gz"), ("events", "clicks.csv.gz")):
            measure("import", kind, DATA / "globo" / file, "--db", db, command=command)

    return _cached("globo" + "-released" * released, fill, command)


def generated(readers):
    """Readers `r0` on, who each favour one topic, and the newer of its articles."""

    def fill(db):
        chance, end = np.random.default_rng(0), now()
        topics = chance.normal(size=(TOPICS, DIMENSION))
        with Database(db) as database:
            intake = Intake(database)
            for numbers in np.arange(ARTICLES).reshape(-1, 10_000):
                vectors = topics[numbers % TOPICS] + chance.normal(size=(len(numbers), DIMENSION))
                intake.put_articles(
                    [_article(n, v, end) for n, v in zip(numbers.tolist(), vectors, strict=True)]
                )
            for numbers in np.arange(readers * CLICKS_EACH).reshape(-1, 50_000):
                who = numbers // CLICKS_EACH
                topic = np.where(chance.random(len(who)) < 0.8, who, chance.integers(TOPICS, size=len(who)))
                rank = (500 + chance.zipf(1.2, len(who))) % (ARTICLES // TOPICS) - 500
                what = np.abs(rank) * TOPICS + topic % TOPICS
                rows = zip(numbers.tolist(), who.tolist(), what.tolist(), strict=True)
                intake.record(
                    [
                        Event(f"r{r}", f"a{a}", time=end - timedelta(seconds=n % 7200), id=f"e{n:08}")
                        for n, r, a in rows
                    ]
                )

    return _cached(f"generated-{readers}", fill)


def _words(seed, count):
    chance = random.Random(seed)
    return " ".join("".join(chance.choices(string.ascii_lowercase, k=6)) for _ in range(count))


def _article(number, vector, end):
    return Article(
        f"a{number}",
        _words(f"title {number}", 10),
        teaser=_words(f"teaser {number}", 28),
        section=f"section {number % TOPICS}",
        url=f"https://news.example/stories/{number}/under-a-headline",
        image=f"https://news.example/images/{number}.jpg",
        published=end - timedelta(hours=2, minutes=number // 2),
        vector=vector,
    )


def learned(path):
    with Database(path) as database, database.read() as transaction:
        return stored_model(transaction).learned


def verdict(misses):
    if misses := [name for name, missed in misses.items() if missed]:
        raise SystemExit(f"missed: {'; '.join(misses)}")
