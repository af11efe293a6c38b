"""A program written against release 0.1. Later releases must run it as it is."""

import asyncio
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from broadsheet.client import (
    Article,
    AsyncClient,
    BroadsheetError,
    Client,
    Event,
    Filter,
    NotFound,
    Query,
    Reader,
    Recorder,
    Rule,
    Variant,
)
from broadsheet.server.clustering import consensus
from broadsheet.server.index import LSH, Flat, KDTree
from tests.custody.sites import command
from tests.web.visiting import opened


def test_the_client(news):
    with Client(news.address, timeout=120) as client:
        sections = ("business", "sport")
        client.put_articles([Article("a1", title="Giá vàng giảm mạnh", section="business")])
        client.put_articles(Article(f"a{n}", f"Story {n}", section=sections[n % 2]) for n in range(2, 30))
        client.put_readers([Reader("r1", interests=["sport"], metadata={"plan": "free"})])
        assert client.record([Event(reader="r1", article="a1")]) == 1
        with Recorder(client) as recorder:
            recorder.record(Event(f"r{n}", f"a{n}", kind="click") for n in range(2, 30))
        assert client.run_worker(clusters=2, seed=0).outcome == "published"

        feed = client.feed("r1", limit=10, exclude=["a9"])
        assert (len(feed.items), feed.source, feed.exhausted) == (10, "edition", False)
        assert all(
            item.article.id not in ("a1", "a9") and item.reason and item.score < np.inf for item in feed.items
        )
        assert feed.cluster == client.placement("r1").cluster
        assert [(e.cluster, e.label, e.size) for e in client.editions() if e.items] == [
            (cluster.id, cluster.label, cluster.size) for cluster in client.clusters()
        ]
        hit = client.search(text="gia vang", k=5)[0]
        assert (hit.article.title, hit.distance < 1) == ("Giá vàng giảm mạnh", True)
        vector = client.get_article("a1", with_vector=True).vector
        assert client.search(vector=vector, k=1)[0].article.id == "a1"
        assert {h.article.section for h in client.similar("a1", k=5, filter=Filter(sections=["sport"]))} == {
            "sport"
        }
        assert len(client.search_many([Query(article="a1"), Query(reader="r1")], k=3)) == 2
        assert len(client.similar_readers("r1", k=2)) == len(client.rank("r1", ["a2", "a3"])) == 2

        client.put_rule(Rule("pin", article="a9", slot=1))
        assert client.feed("r1").items[0].article.id == "a9"
        assert client.reindex(index="kdtree").passed and client.audit().recall == 1
        assert client.delete_articles(["a1"]) == 1 and client.status().articles == 28
        with pytest.raises(BroadsheetError):
            client.similar("a1", k=5)


@pytest.fixture
def client(site, clock):
    """A site of two sections, with ten readers of each, after one run."""
    client = Client(site.address, timeout=120, write_timeout=120, job_timeout=600)
    fill(client, clock())
    yield client
    client.close()


def fill(client, now):
    client.put_articles(
        Article(f"a{n:02}", "Story", "Body", section=f"s{n % 2}", vector=[n % 2, 1 - n % 2, n / 100])
        for n in range(30)
    )
    client.record(Event(f"r{n:02}", f"a{n:02}", "click", now, f"e{n}", feed="home") for n in range(20))
    client.run_worker(2)


def test_reading_back(client, clock):
    articles = list(client.list_articles(with_bodies=True, with_vectors=True))
    assert [(a.id, a.body, len(a.vector)) for a in articles] == [(f"a{n:02}", "Body", 3) for n in range(30)]
    reader = client.get_reader("r01", with_vector=True)
    assert (reader.last_seen, reader.vector.argmax()) == (clock(), 0)
    assert [len(each.vector) for each in client.list_readers(with_vectors=True)] == [3] * 20
    cluster, odd = client.placement("r01").cluster, [f"r{n:02}" for n in range(1, 20, 2)]
    assert list(client.cluster_readers(cluster)) == odd
    assert [hit.reader for hit in client.search_readers([Query(article="a01")], 2, offset=1)[0]] == odd[1:3]
    edition = client.edition(cluster, limit=3)
    assert (edition.cluster, edition.size, edition.made, len(edition.items)) == (cluster, 10, clock(), 3)
    assert client.edition().cluster is None
    with pytest.raises(NotFound):
        client.get_reader("nobody")


def test_pages_batches_and_streams(client, site):
    first = client.feed("r01", 5, filter=Filter(sections=["s1"]))
    second = client.feed("r01", 20, filter=Filter(sections=["s1"]), page_token=first.next_page_token)
    assert len({item.article.id for item in first.items + second.items}) == 14 and second.exhausted
    assert [feed.source for feed in client.feeds(["r01", "nobody"], 3)] == ["edition", "front_page"]
    safe = []
    assert client.record_stream([[Event("r01", "a03")], [Event("r01", "a05", "like")]], safe.append) == 2
    assert safe[-1] == 2

    async def visit():
        async with AsyncClient(site.address) as waiting:
            return await waiting.status(), [each.id async for each in waiting.list_readers()]

    status, readers = asyncio.run(visit())
    assert (status.events, len(readers)) == (22, 20)


def test_the_desk(client):
    rule = Rule("pin", article="a28", slot=2, end=datetime.now(UTC) + timedelta(days=36500))
    preview = client.preview(rule, reader="r01", limit=3)
    assert (preview.matched, len(preview.before), preview.after[1].article.id) == (1, 3, "a28")
    retraction = client.retract("a03", note="a correction")
    assert client.rules() == [retraction]
    assert client.explain("r01", "a03", limit=20).left_out == "blocked"
    assert client.delete_rule(retraction.id) and client.explain("r01", "a03").place

    client.start_experiment("march", [Variant("a"), Variant("b", "trending", 2)])
    assert client.feed("r01").variant in ("a", "b")
    assert client.stop_experiment("march").stopped
    assert [experiment.name for experiment in client.experiments()] == ["march"]


def test_a_readers_rights(client):
    assert client.merge_readers("r01", "account") == 1
    assert [(e.id, e.article, e.feed) for e in client.export_reader("account").events] == [
        ("e1", "a01", "home")
    ]
    assert client.opt_out(["r02"]) == 1 and client.export_reader("r02").opted_out
    assert client.opt_in(["r02"]) == client.delete_readers(["r03"]) == 1
    assert client.status().readers == 18


def test_operating(client, sqlite, tmp_path):
    settings = client.configure(budget=8, variety=0, keep_events_days=90)
    assert (settings.budget, settings.variety, settings.keep_events_days) == (8, 0, 90)
    client.run_worker(1)
    assert client.restore_run(client.runs()[-1].id).outcome == "restored" and len(client.clusters()) == 2
    assert client.reindex(metric="scaled_euclidean", weights=np.array([1, 2, 3], np.float32)).passed
    command("configure", "--backup-folder", tmp_path, "--db", sqlite.name)
    assert client.back_up().tables["articles"] == 30
    assert command("status", "--db", sqlite.name).items() >= {"articles": 30, "events": 20}.items()


def test_the_web_port(sqlite, clock):
    with opened(sqlite, clock) as web:
        fill(web.news, clock())
        assert web.get("/ready").status == 200
        assert web.get("/events", body={"events": [{"reader": "r01", "article": "a03"}]}).json() == {
            "count": 1
        }
        placement = web.get("/placement?reader=r01").json()
        assert placement.keys() >= {"cluster", "label", "memberships", "outlier", "edition"}
        assert placement["edition"] in [
            each["edition"] for each in web.get("/editions.json").json()["editions"]
        ]
        edition = web.get("/editions/front.json?limit=1").json()
        assert edition.keys() >= {"cluster", "label", "made", "items"}
        (item,) = edition["items"]
        assert item.keys() >= {"article", "score", "reason"}
        shown = {"id", "title", "teaser", "section", "url", "image", "published", "metadata"}
        assert item["article"].keys() >= shown
        assert "<entry>" in web.get("/editions/front.atom").text

        metrics = web.get("/metrics").text
    gauges = "edition_age_seconds follower_lag_seconds clusters cached_readers up"
    for (
        name
    ) in f"{gauges} rpc_seconds rpc_errors_total feeds_total reader_lookups_total restarts_total".split():
        assert f"# TYPE broadsheet_{name} " in metrics


def test_the_algorithms():
    vectors = np.random.default_rng(0).normal(size=(50, 4))
    for distances, rows in (
        KDTree(vectors, metric="euclidean").search(vectors[:3], k=10, alpha=1.0),
        LSH(vectors, metric="cosine", recall=0.95, seed=0).search(vectors[:3], k=10),
        Flat(vectors, metric="scaled_euclidean", weights=[1, 2, 3, 4]).search(vectors[:3], k=10),
    ):
        assert distances.shape == (3, 10) and rows[:, 0].tolist() == [0, 1, 2]
    result = consensus([[0, 0, 1, 1], [1, 1, 0, 0], np.array([[0.9, 0.1]] * 2 + [[0.2, 0.8]] * 2)], seed=0)
    assert result.labels[0] == result.labels[1] != result.labels[2] == result.labels[3]
    assert result.memberships.shape == (4, 2) and len(result.objective) >= 1
