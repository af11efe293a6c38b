import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from broadsheet.client import Article, Client, Event, Unavailable, connection
from broadsheet.model.records import now
from broadsheet.server.newsroom.operating import keys
from broadsheet.server.newsroom.state import profiles
from broadsheet.server.service import serving
from broadsheet.storage import Database, site
from harness.postgres import Postgres
from harness.running import PATIENCE, eventually, ids
from tests.operations.sites import READERS, channel_to, fill, healthy


def test_with_postgres_down_it_serves_from_memory_and_then_recovers(postgres, monkeypatch):
    monkeypatch.setattr(connection, "PAUSES", (0.01,))
    with Postgres() as own, Database(own.new_database()) as database:
        key = keys.create(database, "site", "admin", now())
        with serving(database, worker=False) as address, Client(address, key=key, timeout=PATIENCE) as news:
            fill(news)
            news.run_worker(3)
            feed, editions, hits = news.feed("r0"), news.editions(), news.similar("a1")

            own.stop("immediate")
            assert ids(news.feed("r0")) == ids(feed) and feed.source == "edition"
            assert (news.editions(), news.similar("a1")) == (editions, hits)
            unloaded = news.feeds(["r0", "r1"])[1]
            assert unloaded.source == "front_page" and len(unloaded.items) == 10
            for write in (
                lambda: news.record([Event("r0", "a1")]),
                lambda: news.put_articles([Article("late", vector=[1, 1, 1])]),
            ):
                with pytest.raises(Unavailable, match="cannot use the database"):
                    write()
            with channel_to(address) as channel:
                assert healthy(channel)

            with ThreadPoolExecutor(1) as pool:
                streamed = pool.submit(news.record_stream, [[Event("r0", ids(feed)[0])]])
                own.start()
                assert streamed.result() == 1
            assert news.feed("r1").source == "edition" and ids(feed)[0] not in ids(news.feed("r0"))
            with Database(database.url) as other, serving(other, worker=False) as second:
                with Client(second, key=key) as writer:
                    writer.put_articles([Article("late", vector=[1, 1, 1])])
                eventually(lambda: ids(news.search(vector=[1, 1, 1], k=1)) == ["late"])


def test_a_database_that_hangs_holds_only_a_few_feeds(site, monkeypatch):
    fill(site)
    site.run_worker(3)
    site.feed("r0")
    answering, usual = threading.Event(), profiles.histories.of
    monkeypatch.setattr(profiles, "PATIENCE_SECONDS", 0.05)
    monkeypatch.setattr(profiles.histories, "of", lambda *given: answering.wait() and usual(*given))
    with ThreadPoolExecutor(len(READERS)) as pool:
        try:
            calls = [pool.submit(site.feed, reader) for reader in READERS[1:]]
            eventually(lambda: sum(not call.done() for call in calls) == profiles.LOADS)
            assert {call.result().source for call in calls if call.done()} == {"front_page"}
            assert site.feed("r0").source == "edition" and site.edition().items
        finally:
            answering.set()
    assert {feed.source for feed in site.feeds(READERS)} == {"edition"}


def test_postgres_ends_a_stalled_write_so_that_others_go_on(postgres, monkeypatch):
    monkeypatch.setattr("broadsheet.storage.database.STALL_SECONDS", 1)
    with Database(postgres.new_database()) as stalling, Database(stalling.url) as other:
        with pytest.raises(Unavailable), stalling.write() as stalled:
            site.change(stalled, next_cluster=77)
            with other.write() as write:
                site.change(write, horizon=5)
        with stalling.read() as transaction:
            assert site.get(transaction).horizon == 5 and site.get(transaction).next_cluster != 77
