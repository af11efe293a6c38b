"""Changing part of an article, withdrawing one, and the aliases of event kinds, through the API."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from broadsheet.client import Article, Event, InvalidArgument, NotFound
from broadsheet.server.newsroom.state.space import Space
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.server.newsroom.writing.updates import Update
from broadsheet.storage import articles

HELD = Article(
    *("a1", "Budget leak", "The figures."),
    url="https://news.example/a1",
    tags=["money"],
    published=datetime(2999, 1, 1, tzinfo=UTC),
    metadata={"by": "Desk", "paid": True},
)


def test_an_update_changes_only_what_is_given(news):
    news.put_articles([HELD, Article("a2", "Late goal")])
    changes = [
        {"id": "a1", "title": "Budget", "metadata": {"paid": None, "n": 2}},
        {"id": "a1", "tags": None},
    ]
    assert news.update_articles(changes) == 1
    assert news.get_article("a1") == replace(HELD, title="Budget", tags=[], metadata={"by": "Desk", "n": 2})
    assert [hit.article.id for hit in news.search("budget")] == ["a2"]
    news.update_articles([{"id": "a1", "published": None}, {"id": "a2", "title": "Quokka born"}])
    assert [news.search(words, k=1)[0].article.id for words in ("budget", "quokka")] == ["a1", "a2"]


def test_a_refused_update_changes_nothing(site):
    site.put_articles([replace(HELD, vector=[1, 0])])
    for bad, error, words in [
        ({"id": "a9", "title": "T"}, NotFound, "no article has the id 'a9'"),
        ({"id": "a1", "headline": "T"}, InvalidArgument, r"updates\[1\]: 'headline' is unknown"),
        ({"id": "a1"}, InvalidArgument, "at least one"),
        ({"title": "T"}, InvalidArgument, "with the id"),
        ({"id": "a1", "metadata": {}}, InvalidArgument, "name its keys"),
        ({"id": "a1", "vector": [1, 2, 3]}, InvalidArgument, "has 3 values"),
    ]:
        with pytest.raises(error, match=words):
            site.update_articles([{"id": "a1", "title": "Changed"}, bad])
    assert site.get_article("a1") == HELD
    site.update_articles([{"id": "a1", "title": "Changed"}])
    assert site.get_article("a1", with_vector=True).vector.tolist() == [1, 0]


def test_an_update_does_not_undo_one_made_meanwhile(sqlite, monkeypatch):
    Intake(sqlite).put_articles([HELD])
    embed = Space.embed

    def interrupted(space, batch):
        monkeypatch.undo()
        Intake(sqlite).update_articles([Update(Article("a1", body="New figures."), ["body"])])
        return embed(space, batch)

    monkeypatch.setattr(Space, "embed", interrupted)
    Intake(sqlite).update_articles([Update(Article("a1", "Budget"), ["title"])])
    with sqlite.read() as transaction:
        assert articles.get(transaction, ["a1"]) == [replace(HELD, title="Budget", body="New figures.")]


def test_a_withdrawn_article_is_kept_and_in_no_list(site):
    site.put_articles([Article("a1", "Bridge reopens"), Article("a2", "Bridge toll rises")])
    site.update_articles([{"id": "a1", "withdrawn": True}])
    assert [item.article.id for item in site.feed("r1").items] == ["a2"]
    assert [hit.article.id for hit in site.search("bridge")] == ["a2"]
    assert (site.get_article("a1").withdrawn, site.explain("r1", "a1").left_out) == (True, "withdrawn")
    site.put_articles([Article("a1", "Bridge reopens")])
    assert {item.article.id for item in site.feed("r1").items} == {"a1", "a2"}


def test_an_alias_is_stored_as_its_kind(site):
    site.record([Event("r1", "a1", "pageview"), Event("r1", "a2", "Page_View"), Event("r1", "a3", "liked")])
    assert sorted(event.kind for event in site.export_reader("r1").events) == ["click", "click", "like"]
    with pytest.raises(InvalidArgument, match="'star' is unknown"):
        site.record([Event("r1", "a1", "star")])
