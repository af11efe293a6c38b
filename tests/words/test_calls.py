"""Word search as callers meet it: the clients, the command line and the desk."""

import asyncio
import json
import re
from datetime import timedelta

import pytest
from typer.testing import CliRunner

from broadsheet.client import AsyncClient
from broadsheet.model import Article, Query
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.cli.app import app
from broadsheet.server.rpc.access import role_for
from broadsheet.storage import Database
from harness.running import Clock, ids
from tests.web.visiting import opened
from tests.words.asking import marked

NOW = Clock()()
PAST = NOW - timedelta(days=3650)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with (
        Database(tmp_path_factory.mktemp("words") / "site.db") as database,
        opened(database, Clock()) as site,
    ):
        site.news.put_articles(
            [
                *(
                    Article(f"c{n:03}", f"Council meeting {n} on {['roads', 'parks', 'the schools'][n % 3]}")
                    for n in range(150)
                ),
                Article(
                    "quokka",
                    "Island notes",
                    body="Ferries run. " * 500 + "😀 A quokka &lt;script&gt; sat.",
                    published=PAST,
                ),
                Article("wrong", "Quokka bites mayor"),
                Article("soon", "Quokka prize winner", published=NOW + timedelta(days=1)),
                Article("old", "Harbour bridge closed", published=PAST),
                Article("new", "Harbour bridge closed again today", published=NOW),
            ]
        )
        site.news.retract("wrong")
        yield site


def test_words_give_a_passage_with_offsets_in_code_points(site):
    (hit,) = answer = site.news.search(text="quokka", match="words")
    assert (hit.article.id, marked(hit), answer.no_word_matched) == ("quokka", ["quokka"], False)
    assert hit.distance == 1 / (1 + hit.score)


def test_http_takes_the_same_request(site):
    asked = {"queries": [{"text": "quokka"}, {"text": "xyzzyq"}], "match": "words"}
    found, nothing = site.call("SearchArticles", asked).json()["results"]
    passage = found["hits"][0]["passage"]
    assert [passage["text"][span["start"] : span["end"]] for span in passage["matches"]] == ["quokka"]
    assert nothing["noWordMatched"]


def test_any_key_that_may_search_may_read_the_bodies_that_passages_show():
    assert role_for("SearchArticles") == role_for("GetArticle")


def test_a_call_that_does_not_say_is_by_meaning(site):
    answer = site.news.search("xyzzyq")
    assert answer == site.news.search("xyzzyq", match="meaning") and len(answer) == 10
    assert not answer.no_word_matched and {(hit.score, hit.passage) for hit in answer} == {(None, None)}


def test_both_puts_the_word_first_and_says_when_there_is_none(site):
    first, *others = site.news.search("quokka", match="both")
    assert first.article.id == "quokka" and len(others) == 9 and not any(hit.passage for hit in others)
    nothing = site.news.search("xyzzyq", match="both")
    assert nothing.no_word_matched and ids(nothing) == ids(site.news.search("xyzzyq"))
    quoted = site.news.search('"closed again" harbour bridge', match="both")
    assert [hit.article.id for hit in quoted if hit.passage] == ids(quoted)[:1] == ["new"]


@pytest.mark.parametrize("text", ["parks", "roads meeting 12", "harbour bridge closed"])
@pytest.mark.parametrize("freshness", [0, 0.5])
def test_the_pages_of_both_fit_together(site, text, freshness):
    options = {"match": "both", "freshness": freshness}
    whole = site.news.search(text, k=200, **options)
    pages = [site.news.search(text, k=20, offset=offset, **options) for offset in range(0, 200, 20)]
    assert [id for page in pages for id in ids(page)] == ids(whole) and len(whole) == 153


@pytest.mark.parametrize("match", ["words", "meaning", "both"])
def test_freshness_lifts_the_newer_story(site, match):
    def first(**options):
        return ids(site.news.search("Harbour bridge closed", match=match, **options))[0]

    assert (first(), first(freshness=1), first(freshness=0.2, half_life_hours=1e6)) == ("old", "new", "old")


@pytest.mark.parametrize(
    ("query", "options", "complaint"),
    [
        (Query(text="a"), {"match": "word"}, "match: 'word' is unknown"),
        (Query(article="old"), {"match": "both"}, "takes a text"),
        (Query(text=" "), {"match": "words"}, "text: must not be empty"),
        (Query(text="a " * 501), {"match": "words"}, "at most 500"),
        (Query(text="a" * 20_001), {"match": "words"}, "the limit is 20,000"),
        (Query(text="a"), {"freshness": float("nan")}, "freshness: must be from 0 to 1"),
        (Query(text="a"), {"half_life_hours": 5}, "no effect without freshness"),
        (Query(text="a"), {"match": "words", "alpha": 2}, "alpha: has no effect"),
    ],
)
def test_a_mistake_is_named(site, query, options, complaint):
    with pytest.raises(InvalidArgument, match=complaint):
        site.news.search_many([query], **options)


def test_the_asyncio_client_searches_in_batches(site):
    async def ask():
        async with AsyncClient(site.grpc) as news:
            return await news.search_many([Query(text="quokka"), Query(text="xyzzyq")], match="words")

    assert [(ids(each), each.no_word_matched) for each in asyncio.run(ask())] == [
        (["quokka"], False),
        ([], True),
    ]


def test_the_command_shares_the_servers_index(site):
    def search(*arguments):
        return CliRunner().invoke(app, ["search", *arguments, "--match", "words", "--db", site.database.name])

    assert "Island notes" in search("ferry").stdout
    assert json.loads(search("quokka", "--json").stdout)[0]["passage"]["field"] == "body"
    done = search("xyzzyq", "--json")
    assert json.loads(done.stdout) == [] and "No article has these words" in done.stderr


def test_the_desk_finds_and_marks_what_is_not_served_beside_an_id(site):
    page = site.get("/articles?q=quokka").text
    flagged = re.findall(r'(?:class="flag">([\w ]+)</span>\s*)?<a class="headline"[^>]*id=(\w+)', page)
    assert flagged[0] == ("", "quokka") and set(flagged[1:3]) == {
        ("retracted", "wrong"),
        ("under embargo", "soon"),
    }
    assert "<mark>quokka</mark> &lt;script&gt;" in page and page.count(">Retract<") == 2

    page = site.get("/articles?q=xyzzyq").text
    assert "No article has these words" in page and ">Retract<" not in page
    assert "at most 500" in site.get("/articles?q=" + "a+" * 501).text
