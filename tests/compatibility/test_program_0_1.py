"""A program written against release 0.1. Later releases must run it as it is."""

import numpy as np
import pytest

from broadsheet.client import Article, BroadsheetError, Client, Event, Filter, Query, Reader, Recorder, Rule
from broadsheet.server.clustering import consensus
from broadsheet.server.index import LSH, Flat, KDTree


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
