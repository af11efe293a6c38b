"""A generated site of any size, kept in the cache once it is made."""

from datetime import UTC, datetime, timedelta

import numpy as np

from benchmarks import CACHE
from broadsheet.model import Article, Event
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.worker.runs import run_now
from broadsheet.storage import Database

NOW = datetime(2030, 3, 1, 9, tzinfo=UTC)
SECTIONS, TAGS, ARTICLES, CLUSTERS = 20, 200, 20_000, 32


def clock():
    return NOW


def site(readers, clicks=3, dimension=32):
    """The path of a SQLite file that has had a run. Readers are `r0`, `r1`... and articles `a0`, `a1`..."""
    path = CACHE / f"desk-{readers}-{clicks}-{dimension}.db"
    if not (done := path.with_suffix(".done")).exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        for old in CACHE.glob(f"{path.name}*"):
            old.unlink()
        with Database(str(path)) as database, Newsroom(database, clock) as room:
            _fill(room, readers, clicks, dimension)
            for seed in (0, 1):
                run_now(room.mirror, CLUSTERS, seed)
        done.touch()
    return str(path)


def _fill(room, readers, clicks, dimension):
    chance = np.random.default_rng(0)
    centres = chance.normal(size=(SECTIONS, dimension))
    room.put_articles(
        [
            Article(
                f"a{n}",
                f"Story {n}",
                section=f"s{n % SECTIONS}",
                tags=[f"t{tag}" for tag in chance.integers(TAGS, size=3)],
                url=f"https://example.org/a{n}",
                published=NOW - timedelta(days=2, minutes=n),
                vector=centres[n % SECTIONS] + chance.normal(size=dimension),
            )
            for n in range(ARTICLES)
        ]
    )
    for start in range(0, readers, step := 100_000 // clicks):
        who = np.repeat(np.arange(start, min(start + step, readers)), clicks)
        sections = np.where(chance.random(len(who)) < 0.6, who, chance.integers(SECTIONS, size=len(who)))
        opened = chance.zipf(1.3, len(who)) % (ARTICLES // SECTIONS) * SECTIONS + sections % SECTIONS
        ages = chance.uniform(0, 86400, len(who))
        rows = zip(who.tolist(), opened.tolist(), ages.tolist(), strict=True)
        room.record([Event(f"r{r}", f"a{a}", time=NOW - timedelta(seconds=age)) for r, a, age in rows])
