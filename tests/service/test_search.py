"""Search through the server, on every kind of index."""

import threading
import unicodedata
from datetime import timedelta

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from broadsheet.client import Article, Event, FailedPrecondition, Filter, InvalidArgument, Query, Reader
from broadsheet.server.newsroom.newsroom import Newsroom
from harness.running import eventually, ids, served


@pytest.fixture(params=["flat", "kdtree", "lsh"])
def indexed(request, site):
    assert site.reindex(index=request.param).passed
    return site


def put(news, **vectors):
    news.put_articles(Article(id, vector=vector) for id, vector in vectors.items())


def clumps(count, dimension, seed=0):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(30, dimension))
    return (centres[random.integers(30, size=count)] + 0.5 * random.normal(size=(count, dimension))).astype(
        "f4"
    )


def test_a_short_answer_has_no_filler(indexed):
    assert indexed.search(vector=[1, 0, 0], k=5) == indexed.search("anything") == []
    put(indexed, a1=[2, 0, 0], a2=[30, 40, 0])
    hits = indexed.search(vector=[5, 0, 0], k=5)
    assert ids(hits) == ["a1", "a2"]
    assert [1 - hit.distance for hit in hits] == pytest.approx([1, 0.6])


def test_puts_and_deletes_show_at_once_and_after_a_restart(indexed, sqlite, clock):
    put(indexed, a1=[1, 0, 0], a2=[0.9, 0.1, 0], a3=[0.5, 0.5, 0], a4=[0, 1, 0])
    indexed.delete_articles(["a2"])
    assert ids(indexed.search(vector=[1, 0, 0], k=3)) == ["a1", "a3", "a4"]
    put(indexed, a1=[-1, 0, 0])
    assert ids(indexed.search(vector=[1, 0, 0], k=9)) == ["a3", "a4", "a1"]
    assert ids(indexed.similar("a3")) == ["a4", "a1"]
    with served(sqlite, clock) as again:
        assert ids(again.search(vector=[1, 0, 0], k=9)) == ["a3", "a4", "a1"]


def test_ties_go_by_id_across_pages(indexed):
    for id in ("a4", "a1", "a6", "a3", "a5", "a2"):
        put(indexed, **{id: [0.3, 0.3, 0.3]})
    pages = [indexed.search(vector=[0.7, 0.7, 0.7], k=2, offset=offset) for offset in (0, 2, 4)]
    assert [ids(page) for page in pages] == [["a1", "a2"], ["a3", "a4"], ["a5", "a6"]]
    assert 0 <= pages[0][0].distance < 1e-6


def test_filters_apply_inside_the_search(indexed, clock):
    vectors, day = clumps(3000, 8), timedelta(days=1)
    articles = [
        Article(
            f"a{n:04}",
            vector=vector,
            section="arts" if n % 500 == 0 else "sport",
            tags=[f"t{n % 100}", f"u{n % 7}"],
            language="vi" if n % 300 == 1 else "en",
            published=clock() - day * n,
            metadata={"paid": n % 400 == 2, "words": n % 250, "places": [f"p{n % 350}"]},
        )
        for n, vector in enumerate(vectors)
    ]
    indexed.put_articles(articles)
    for filter, matches in [
        (Filter(sections=["arts"]), lambda n: n % 500 == 0),
        (Filter(tags=["t1", "t2"], sections=["sport"]), lambda n: n % 100 in (1, 2)),
        (Filter(languages=["vi"]), lambda n: n % 300 == 1),
        (Filter(since=clock() - day * 9, until=clock() - day * 2), lambda n: 2 < n <= 9),
        (Filter(metadata={"paid": True}), lambda n: n % 400 == 2),
        (Filter(metadata={"paid": 1}), lambda n: False),
        (Filter(metadata={"words": [3, 4], "paid": False}), lambda n: n % 250 in (3, 4)),
        (Filter(metadata={"places": "p5"}), lambda n: n % 350 == 5),
        (Filter(sections=["unknown"]), lambda n: False),
    ]:
        nearest = np.argsort(cdist(vectors[[17]], vectors, "cosine")[0])
        expected = [f"a{n:04}" for n in nearest if matches(n)][:5]
        assert ids(indexed.search(vector=vectors[17], k=5, filter=filter)) == expected, filter
    indexed.put_articles([Article("a0000", vector=vectors[0], section="sport")])
    assert len(indexed.search(vector=vectors[17], filter=Filter(sections=["arts"]))) == 5


@pytest.mark.parametrize("metric", ["euclidean", "scaled_euclidean", "manhattan", "jaccard", "hamming"])
def test_each_metric_gives_true_distances(site, metric):
    random = np.random.default_rng(1)
    vectors = (random.uniform(1, 5, (200, 12)) * (random.random((200, 12)) < 0.6)).astype("f4")
    weights = random.random(12) if metric == "scaled_euclidean" else ()
    put(site, **{f"a{n}": vector for n, vector in enumerate(vectors[1:])})
    assert site.reindex(metric=metric, weights=weights).passed
    truth = {
        "euclidean": lambda: cdist(vectors[:1], vectors[1:]),
        "scaled_euclidean": lambda: cdist(vectors[:1], vectors[1:], "minkowski", w=weights),
        "manhattan": lambda: cdist(vectors[:1], vectors[1:], "cityblock"),
        "jaccard": lambda: cdist(vectors[:1] > 0, vectors[1:] > 0, "jaccard"),
        "hamming": lambda: cdist(vectors[:1] > 0, vectors[1:] > 0, "hamming") * 12,
    }[metric]()[0]
    assert [hit.distance for hit in site.search(vector=vectors[0])] == pytest.approx(
        np.sort(truth)[:10], rel=1e-4
    )
    assert site.get_article("a0", with_vector=True).vector.tolist() == vectors[1].tolist()
    assert (site.status().metric, site.audit().recall) == (metric, 1)


def test_a_metric_chosen_before_the_first_article_holds(site):
    site.reindex(metric="euclidean")
    put(site, origin=[0, 0], far=[3, 4])
    assert [hit.distance for hit in site.search(vector=[0, 0])] == [0, 5]
    with pytest.raises(FailedPrecondition, match="all zeros"):
        site.reindex(metric="cosine")


def test_text_is_found_in_any_language_from_the_first_article(indexed):
    indexed.put_articles([Article("a1", "Đường sắt đô thị")])
    assert ids(indexed.search("duong sat")) == ["a1"]
    titles = {
        "a2": "Lịch thi đấu",
        "a3": "東京都知事選挙が始まる",
        "a4": "大阪で桜が満開",
        "a5": "Gold prices fall",
    }
    indexed.put_articles([*(Article(id, title) for id, title in titles.items()), Article("no text")])
    for text, id in (("duong sat", "a1"), ("知事選挙", "a3"), ("GOLD", "a5")):
        assert indexed.search(text, k=1)[0].article.id == id
    indexed.put_articles([Article("a6", unicodedata.normalize("NFD", "Đường sắt đô thị"))])
    twin = indexed.similar("a6", k=1)[0]
    assert (twin.article.title, twin.distance) == ("Đường sắt đô thị", pytest.approx(0, abs=1e-6))
    assert indexed.search("?!") == indexed.similar("no text") == []


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_set_metrics_compare_the_terms_of_text(site, metric):
    site.put_articles(
        [Article("a1", "gold prices fall"), Article("a2", "oil prices fall"), Article("a3", "cup")]
    )
    assert site.reindex(metric=metric).passed
    site.put_articles([Article("a4", "gold prices fall")])
    hits = site.similar("a1")
    assert (ids(hits)[0], hits[0].distance) == ("a4", 0)
    assert ids(site.search("oil prices fall", k=1)) == ["a2"]
    site.record([Event("r1", "a3")])
    assert len(site.feed("r1").items) >= 2
    with pytest.raises(InvalidArgument, match="KD-tree"):
        site.reindex(index="kdtree")


def test_readers_are_searchable_and_follow_their_events(indexed):
    put(indexed, x=[1, 0, 0], y=[0, 1, 0], xy=[1, 0.2, 0])
    indexed.record([Event("r1", "x"), Event("r2", "xy"), Event("r3", "y")])
    indexed.run_worker()
    indexed.put_readers([Reader("given", vector=[1, 1, 0], metadata={"plan": "paid"}), Reader("no vector")])
    assert [hit.reader for hit in indexed.similar_readers("r1")] == ["r2", "given", "r3"]
    indexed.record([Event("r4", "x")])
    put(indexed, xy=[0, 0, 1])
    assert [hit.reader for hit in indexed.similar_readers("r1", k=2)] == ["r4", "given"]
    assert [
        hit.reader for hit in indexed.similar_readers("r1", filter=Filter(metadata={"plan": "paid"}))
    ] == ["given"]
    answers = indexed.search_readers(
        [Query(article="y"), Query(reader="no vector"), Query(vector=[0, 0, 1])], k=1
    )
    assert [[hit.reader for hit in hits] for hits in answers] == [["r3"], [], ["r2"]]


def test_a_reindex_switches_every_server_with_no_failed_search(news, database):
    vectors = clumps(4000, 32)
    put(news, **{f"a{n}": vector for n, vector in enumerate(vectors)})
    answers, done = [], threading.Event()
    with served(database) as other:

        def search():
            while not done.wait(0.005):
                answers.append("failed")
                answers[-1] = ids(other.search(vector=vectors[5], k=1))[0]

        (thread := threading.Thread(target=search)).start()
        for index, metric, least in (("kdtree", None, 1), ("lsh", None, 0.95), ("lsh", "euclidean", 0.95)):
            audit = news.reindex(index=index, metric=metric)
            assert audit.passed and audit.index == index and audit.recall >= least
            eventually(lambda index=index: other.status().index == index)
        done.set()
        thread.join()
        assert other.audit().mode in ("probed bins", "scanned all codes")
    assert set(answers) == {"a5"}
    assert news.status().audit.index == "lsh"


def test_an_index_that_fails_its_audit_never_serves(site):
    put(
        site, **{f"a{n}": vector for n, vector in enumerate(np.random.default_rng(0).normal(size=(4000, 32)))}
    )
    site.reindex(index="flat")
    audit = site.reindex(index="lsh", tables=1, bits=12, probes=1, recall=0.999, metric="euclidean")
    assert not audit.passed and audit.recall < audit.target
    status = site.status()
    assert (status.index, status.metric, status.audit.passed) == ("flat", "cosine", True)


def test_alpha_on_a_request_keeps_its_promise(site):
    vectors = clumps(5000, 6)
    site.reindex(index="kdtree", metric="euclidean")
    put(site, **{f"a{n}": vector for n, vector in enumerate(vectors)})
    site.audit(queries=1)  # waits for the tree
    queries = clumps(50, 6, seed=1)
    found = site.search_many([Query(vector=query) for query in queries], alpha=3)
    distances = np.array([[hit.distance for hit in hits] for hits in found])
    ratios = distances / np.sort(cdist(queries, vectors))[:, :10]
    assert 1.001 < ratios.max() <= 3


def test_a_change_of_metric_is_judged_by_the_vectors_as_stored(site):
    with pytest.raises(InvalidArgument, match="KD-tree"):
        site.reindex(index="kdtree", metric="hamming")  # the first article could be text
    put(site, a1=[0, 0, 1], a2=[1, 1, 1])
    site.reindex(metric="scaled_euclidean", weights=[1, 1, 0])
    assert site.reindex(metric="cosine").passed
    assert site.search(vector=[0, 0, 2])[0].distance == 0


def test_a_commands_audit_does_not_hide_the_servers(site, sqlite, clock):
    put(site, a1=[0, 1], a2=[1, 1], a3=[1, 0])
    eventually(
        lambda: site.audit(k=1) and audit_elsewhere(sqlite, clock).k == 2 and site.status().audit.k == 1
    )


def audit_elsewhere(database, clock):
    with Newsroom(database, clock) as room:
        return room.auditor.audit(k=2)
