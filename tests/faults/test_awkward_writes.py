"""Repeats within a batch, time zones, bad clocks, eager readers and very long lists."""

import sqlite3
import time
from datetime import datetime, timedelta

import pytest
from sqlalchemy import Engine, event

from broadsheet.client import Article, Event, InvalidArgument, Query, Reader
from broadsheet.storage import Database
from harness.running import ids, served
from tests.custody.sites import tidied


@pytest.fixture
def news(database, clock):
    with served(database, clock) as client:
        yield client


def test_a_batch_may_hold_the_same_record_twice(news):
    assert news.put_articles([Article("a1", "Draft"), Article("a1", "Final")]) == 1
    assert news.put_readers([Reader("r1", interests=["arts"]), Reader("r1", interests=["sport"])]) == 1
    assert news.record([Event("r1", "a1", id="e1"), Event("r1", "a1", "like", id="e1")]) == 1
    assert [(article.id, article.title) for article in news.list_articles()] == [("a1", "Final")]
    held = news.export_reader("r1")
    assert held.reader.interests == ["sport"] and [(e.id, e.kind) for e in held.events] == [("e1", "click")]
    assert news.delete_articles(["a1", "a1"]) == news.delete_readers(["r1", "r1"]) == 1


@pytest.fixture
def in_hanoi():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "ICT-7")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("form", [str, datetime.fromisoformat], ids=["text", "object"])
def test_a_time_means_the_same_on_any_machine_and_needs_a_zone(in_hanoi, news, form):
    given = {"a1": "2030-03-01T06:00+07:00", "a2": "2030-02-28T23:30Z"}
    news.put_articles(Article(id, "Story", published=form(text)) for id, text in given.items())
    first, second = news.list_articles()
    assert second.published - first.published == timedelta(minutes=30)
    assert first.published == datetime.fromisoformat(given["a1"]) and ids(news.feed("r1")) == ["a2", "a1"]
    with pytest.raises(InvalidArgument, match="published.*no time zone"):
        news.put_articles([Article("a3", "Story", published=form("2030-03-01T06:00"))])
    with pytest.raises(InvalidArgument, match="time.*no time zone"):
        news.record([Event("r1", "a1", time=form("2030-03-01T06:00"))])


def front_page(news):
    news.run_worker(1)
    return ids(news.edition())


@pytest.fixture
def crowd(news, clock):
    """Ten articles, and a function that has so many new readers open one of them now."""
    news.put_articles(Article(f"a{n}", vector=[1, n, n % 3], published=clock()) for n in range(10))
    return lambda article, size: news.record(
        Event(f"{article} {clock()} {n}", article, time=clock()) for n in range(size)
    )


@pytest.mark.parametrize("ahead", [timedelta(days=1), timedelta(days=365 * 7000)], ids=["a day", "ages"])
def test_a_clock_that_runs_ahead_cannot_pin_an_article(news, clock, crowd, ahead):
    news.record([Event("fast", "a0", time=clock() + ahead)])
    for article, size in [("a1", 5), ("a2", 10), ("a3", 20)]:
        clock.advance(minutes=10)
        crowd(article, size)
    assert front_page(news)[:4] == ["a3", "a2", "a1", "a0"]


def test_one_readers_repeats_cannot_make_an_article_trend(news, clock, crowd):
    crowd("a1", 3), crowd("a2", 6)
    clock.advance(minutes=5)
    news.record(
        Event("eager", "a0", kind, clock() - timedelta(seconds=n / 10))
        for n in range(1000)
        for kind in ("click", "like", "share")
    )
    assert front_page(news)[:2] == ["a2", "a1"] == ids(news.feed("stranger"))[:2]


def test_one_readers_flood_cannot_crowd_the_others_out(news, clock, crowd, monkeypatch):
    monkeypatch.setattr("broadsheet.server.ranking.counts.site.CLICKS", 300)
    crowd("a1", 3), crowd("a2", 6)
    clock.advance(minutes=5)
    news.record(Event("eager", "a0", time=clock()) for _ in range(600))
    assert front_page(news)[:2] == ["a2", "a1"]


@pytest.fixture
def few_variables():
    """Every SQLite connection has the lowest limit on bound values that any build has."""

    def lower(connection, record):
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)

    event.listen(Engine, "connect", lower)
    yield
    event.remove(Engine, "connect", lower)


def test_long_lists_stay_within_sqlites_limit_on_bound_values(few_variables, tmp_path, clock):
    old, many = [f"old{n}" for n in range(1500)], [f"r{n}" for n in range(1500)]
    with Database(tmp_path / "site.db") as database, served(database, clock) as news:
        with database.read() as transaction:
            driver = transaction.connection.connection.driver_connection
            assert driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) == 999
        ending = clock() + timedelta(hours=1)
        news.put_articles(Article(id, vector=[1, n, 0], expires=ending) for n, id in enumerate(old))
        news.put_articles([Article("fresh", vector=[0, 0, 1])])
        news.record(Event("keen", id, time=clock()) for id in old)
        assert ids(news.feed("keen")) == ["fresh"] == ids(news.feed("other", exclude=old))

        news.opt_out(f"out{n}" for n in range(1500))
        assert news.put_readers(Reader(id) for id in many) == 1500
        assert news.record(Event(id, "fresh", time=clock()) for id in many) == 1500
        assert (
            news.run_worker(1).readers == 1501 and len(news.search_readers([Query(article="fresh")])[0]) == 10
        )
        assert news.reindex(metric="euclidean", index="flat").passed
        assert news.merge_readers("keen", "account") == 1500
        assert (
            news.opt_in(f"out{n}" for n in range(1500)) == 1500 and news.delete_readers(many[:1100]) == 1100
        )

        news.record(Event(id, "fresh", time=clock()) for id in many[:1100])
        news.configure(keep_expired_hours=1, keep_events_days=1)
        gone = tidied(database, clock() + timedelta(days=2))
        assert (gone.articles, gone.events) == (1500, 3000)
        assert [article.id for article in news.list_articles()] == ["fresh"]
