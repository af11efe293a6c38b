"""A site changes its embedding model, while the old one serves."""

from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from broadsheet.client import Article, Event, FailedPrecondition, InvalidArgument, NotFound, Query, Reader
from broadsheet.server.cli.app import app
from broadsheet.server.newsroom.state.histories import derive
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.server.worker import switching
from broadsheet.storage import next_space
from harness.running import ids

ARTICLES, GIVEN, CLICKERS = ([f"{letter}{n}" for n in range(60)] for letter in "agc")


def model(dimension, seed, names):
    """Number n is in group n modulo 3. Each seed puts the groups somewhere else."""
    chance = np.random.default_rng(seed)
    centres = chance.normal(size=(3, dimension))
    return {name: centres[int(name[1:]) % 3] + 0.1 * chance.normal(size=dimension) for name in names}


def stock(site):
    site.put_articles(Article(id, vector=vector) for id, vector in model(8, 0, ARTICLES).items())
    site.put_readers(Reader(id, vector=vector) for id, vector in model(8, 0, GIVEN).items())
    site.record(Event(id, f"a{(n + 3 * step) % 60}") for n, id in enumerate(CLICKERS) for step in range(4))


def fill(site, dimension=5, metric=None):
    site.start_space("new", dimension, metric=metric)
    assert site.put_vectors("new", model(dimension, 1, [*ARTICLES, "x0"])) == 60
    assert site.put_vectors("new", model(dimension, 1, GIVEN + CLICKERS), readers=True) == 60


@pytest.mark.parametrize(("dimension", "metric"), [(5, "dot"), (8, None)])
def test_readers_and_cluster_ids_are_carried_over(news, database, dimension, metric):
    stock(news)
    news.run_worker(3)
    before, old = {id: news.placement(id).cluster for id in GIVEN + CLICKERS}, news.similar("a0")
    fill(news, dimension, metric)
    assert news.similar("a0") == old and "'new'" in "".join(news.status().warnings)
    behind = Mirror(database).view

    assert news.switch_space("new").passed
    status, vectors = news.status(), model(dimension, 1, ARTICLES)
    assert (status.dimension, status.metric) == (dimension, metric or "cosine")
    assert {id: news.placement(id).cluster for id in before} == before and len(set(before.values())) == 3
    assert news.get_article("a7", with_vector=True).vector == pytest.approx(vectors["a7"])
    assert news.get_reader("g7", with_vector=True).vector == pytest.approx(model(dimension, 1, GIVEN)["g7"])
    assert {int(id[1:]) % 3 for id in ids(news.search(vector=vectors["a1"]))} == {1}
    assert {int(hit.reader[1:]) % 3 for hit in news.similar_readers("g2", k=39)} == {2}
    assert {int(id[1:]) % 3 for id in ids(news.feed("g1", limit=3))} == {1}
    if metric == "dot":
        products = sorted(-vector @ vectors["a1"] for vector in vectors.values())
        assert [hit.distance for hit in news.search(vector=vectors["a1"])] == pytest.approx(
            products[:10], 1e-5
        )
        with database.read() as transaction:  # a server that has not followed yet does not fail
            assert derive(transaction, behind.space, behind.articles, ["g1", "c1"]).ids == ["c1"]
    with pytest.raises(NotFound, match="no next space"):
        news.next_space()


def test_what_is_written_again_is_missing_again_and_an_erased_reader_leaves_no_vector(news, database):
    stock(news)
    fill(news)
    news.put_articles([Article("a3", vector=np.ones(8)), Article("late", vector=np.ones(8))])
    news.put_readers([Reader("g3", vector=np.ones(8)), Reader("g4")])
    news.record([Event("g5", "a1")])
    news.delete_articles(["a4"])
    news.delete_readers(["g6"])
    space = news.next_space()
    assert (space.articles, space.missing_articles, space.readers, space.missing_readers) == (58, 2, 57, 1)
    assert list(news.missing_vectors("new")) == ["a3", "late"]
    assert list(news.missing_vectors("new", readers=True)) == ["g3"]
    with database.read() as transaction:
        held = transaction.connection.execute(next_space.next_vectors.select()).all()
    assert "g6" not in [row.id for row in held]
    with pytest.raises(FailedPrecondition, match="lacks vectors, such as that of the article 'a3'"):
        news.switch_space("new")
    news.put_vectors("new", {"a3": np.ones(5), "late": np.ones(5)})
    with pytest.raises(FailedPrecondition, match="the reader 'g3'"):
        news.switch_space("new")
    assert news.status().dimension == 8


@pytest.mark.parametrize("then", ["its vector comes", "it never comes", "the space is discarded"])
def test_an_article_that_is_put_during_the_switch(site, sqlite, monkeypatch, then):
    stock(site)
    fill(site)

    def meanwhile(stage, done, total):
        if stage == "auditing":
            site.put_articles([Article("late", vector=np.ones(8))])
            site.record([Event("fan", "late")])
            site.delete_articles(["a0"])
            if then == "the space is discarded":
                site.discard_space("new")

    mirror = Mirror(sqlite)
    if then == "its vector comes":
        clock = SimpleNamespace(monotonic=int, sleep=lambda _: site.put_vectors("new", {"late": np.ones(5)}))
        monkeypatch.setattr(switching, "time", clock)
        assert switching.switch(mirror, "new", meanwhile).passed
        site.run_worker(3)
        assert ids(site.search(vector=np.ones(5), k=1)) == ["late"] and len(site.similar("a1", k=99)) == 59
        assert [hit.reader for hit in site.search_readers([Query(vector=np.ones(5))], 1)[0]] == ["fan"]
    else:
        monkeypatch.setattr(switching, "PATIENCE_SECONDS", 0)
        with pytest.raises(FailedPrecondition, match="meanwhile"):
            switching.switch(mirror, "new", meanwhile)
        assert ids(site.search(vector=np.ones(8), k=1)) == ["late"]


def test_mistakes_are_named_and_store_nothing(site):
    stock(site)
    for message, (name, dimension, metric) in {
        "name: must not be empty": ("", 5, None),
        "dimension: must be from 1": ("new", 0, None),
        "metric: 'l2' is unknown": ("new", 5, "l2"),
        "no weights yet": ("new", 5, "scaled_euclidean"),
    }.items():
        with pytest.raises(InvalidArgument, match=message):
            site.start_space(name, dimension, metric=metric)
    assert site.start_space("new", 5) == site.start_space("new", 5)
    with pytest.raises(FailedPrecondition, match="'new' .* is already started"):
        site.start_space("new", 6)
    for message, bad in ("has 8 values, but the next space's have 5", np.ones(8)), ("all zeros", np.zeros(5)):
        with pytest.raises(InvalidArgument, match=rf"vectors\[1\].*{message}.*'a2'"):
            site.put_vectors("new", {"a1": np.ones(5), "a2": bad})
    with pytest.raises(InvalidArgument, match="a dict by id"):
        site.put_vectors("new", [np.ones(5)])
    for call in (
        site.switch_space,
        site.discard_space,
        lambda name: site.put_vectors(name, {"a1": np.ones(5)}),
    ):
        with pytest.raises(NotFound, match="is 'new', not 'other'"):
            call("other")
    assert site.next_space().articles == 0
    fill(site)
    site.discard_space("new")
    fill(site, metric="jaccard")
    with pytest.raises(FailedPrecondition, match="in these dense vectors all are"):
        site.switch_space("new")
    site.discard_space("new")
    assert site.start_space("new", 6).articles == 0


def test_an_emptied_site_takes_another_length_or_goes_back_to_text(site):
    site.put_articles([Article("a1", vector=[1, 2, 3])])
    site.delete_articles(["a1"])
    with pytest.raises(InvalidArgument, match="have 3.*broadsheet space start"):
        site.put_articles([Article("a1", vector=[1, 2])])
    site.start_space("new", 2)
    assert site.switch_space("new").passed and site.put_articles([Article("a1", vector=[1, 2])]) == 1
    with pytest.raises(FailedPrecondition, match="would lose those"):
        site.reindex(vectors="tfidf")
    site.delete_articles(["a1"])
    assert site.reindex(vectors="tfidf").passed and site.put_articles([Article("a1", "Gold falls")]) == 1


def test_the_commands_take_a_site_from_text_to_its_own_vectors(site, sqlite, tmp_path):
    def command(*words, status=0):
        done = CliRunner().invoke(app, ["space", *map(str, words), "--db", str(tmp_path / "site.db")])
        assert done.exit_code == status, done.output
        return done.output + str(done.exception)

    site.put_articles([Article("a1", "Gold falls"), Article("a2", "Oil rises")])
    command("start", "new", "--dimension", 2, "--metric", "dot")
    assert command("missing", "new").startswith("a1\na2\n")
    files = "--vectors", tmp_path / "v.npy", "--vector-ids", tmp_path / "ids.txt"
    files[3].write_text("a1\nunknown\na2\n")
    np.save(files[1], [[1, 0], [1, 1], [np.nan, 0]])
    assert "NaN" in command("fill", "new", *files, status=1) and "0 filled, 2 missing" in command("show")
    np.save(files[1], [[1, 0], [1, 1], [3, 1]])
    assert "Stored 0 of 3" in command("fill", "new", *files, "--readers", status=1)
    assert "Stored 2 of 3" in command("fill", "new", *files)
    assert "Switched" in command("switch", "new")
    site.put_articles([Article("a3", vector=[2, 0])])
    assert [(hit.article.id, hit.distance) for hit in site.search(vector=[1, 0])] == [
        ("a2", -3),
        ("a3", -2),
        ("a1", -1),
    ]
