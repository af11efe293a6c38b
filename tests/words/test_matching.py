"""What a query finds, in what order, and what its passages show."""

import math
import random
import unicodedata
from collections import Counter
from datetime import timedelta

import pytest

from broadsheet.model import Filter
from broadsheet.model.desk import Rule
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.words.languages import language_of
from broadsheet.storage import Database
from tests.words.asking import article, found, hits, marked

ARTICLES = [
    article("deep", "Island notes", body="The ferry left early. " * 2000 + "A quokka sat on the jetty."),
    article("storm", "Bão số 3 đổ bộ vào Quảng Ninh", teaser="Gió mạnh làm đường sắt phải dừng."),
    article("price", "Bao nhiêu tiền là đủ cho một năm học", teaser="Học sinh cần bao số sách?"),
    article("paper", "Báo số 3 của trường đã ra mắt", teaser="Môn sinh học được yêu thích."),
    article(
        "vote", "Election called for the spring", body="<p>Mary's party &amp; the <b>White</b> House.</p>"
    ),
    article(
        "votes", "Two elections in a year", body="The house is white. It was dying of damp.", tags=["polls"]
    ),
    article("seam", "Painted all white", teaser="House prices rise"),
    article("fr", "Les chevaux de la reine sont dans le pré"),
    article("nl", "Nieuwe boeken", language="nl-BE"),
    article("ru", "Выборы президента назначены"),
    article("ja", "東京都知事選挙の結果が発表された"),
    article("zh", "猫不知道。事情很多"),
    article("th", "นายกรัฐมนตรีเดินทาง"),
    article("hi", "भारत में चुनाव"),
    article("star", "Beyonce tops the chart with NEAR perfect sales"),
    article("empty"),
]


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    with Database(tmp_path_factory.mktemp("words") / "site.db") as database, Newsroom(database) as room:
        room.put_articles(ARTICLES)
        yield room


@pytest.mark.parametrize(
    ("text", "expected", "shown"),
    [
        ("QUOKKA", ["deep"], ["quokka"]),
        ("xyzzyq", [], None),
        ("the xyzzyq", [], None),
        ("?!", [], None),
        ("bão", ["storm"], ["Bão"]),
        (unicodedata.normalize("NFD", "bão"), ["storm"], ["Bão"]),
        ("duong dung", ["storm"], ["đường", "dừng"]),
        ("đuong ", ["storm"], ["đường"]),
        ("đươ", ["storm", "paper"], None),
        ('"bão số 3"', ["storm"], ["Bão số 3"]),
        ("“báo so 3”", ["paper"], ["Báo số 3"]),
        ('"white house"', ["vote"], ["White House"]),
        ('"mary party"', ["vote"], ["Mary's party"]),
        ('"white house" "house is"', [], None),
        ('"election"', ["vote"], ["Election"]),
        ("election ", ["vote", "votes"], ["Election"]),
        ("elections", ["votes", "vote"], ["elections"]),
        ("died", ["votes"], ["dying"]),
        ("cheval", ["fr"], ["chevaux"]),
        ("boek ", ["nl"], ["boeken"]),
        ("президент ", ["ru"], ["президента"]),
        ("quok", ["deep"], ["quokka"]),
        ("quok ", [], None),
        ("quok xyzzyq", [], None),
        ('"quok"', [], None),
        ('"quokka', ["deep"], ["quokka"]),
        ("知事", ["ja"], ["知事"]),
        ("知事選挙", ["ja"], ["知事選挙"]),
        ("猫和狗", ["zh"], ["猫"]),
        ("รัฐมนตรี", ["th"], ["รัฐมนตรี"]),
        ("चुनाव", ["hi"], ["चुनाव"]),
        ("Beyoncé", ["star"], ["Beyonce"]),
        ("polls", ["votes"], ["polls"]),
        ("NEAR(x*) -title:[", ["star"], ["NEAR"]),
    ],
)
def test_a_query_finds_just_these_and_marks_the_words(paper, text, expected, shown):
    answer = hits(paper, text)
    assert answer.no_word_matched == (not expected)
    if shown is None:
        assert {hit.article.id for hit in answer} == set(expected)
    else:
        assert ([hit.article.id for hit in answer], marked(answer[0])) == (expected, shown)


def test_marks_and_the_order_of_syllables_decide_what_is_first(paper):
    assert found(paper, "bão số 3")[0] == "storm" and found(paper, "báo số 3")[0] == "paper"
    assert set(found(paper, "bao")) == {"storm", "price", "paper"}
    assert found(paper, "hoc sinh")[0] == "price" and found(paper, "sinh hoc")[0] == "paper"


def test_a_passage_is_short_plain_text_that_says_where_it_is_from(paper):
    deep, vote, title = (hits(paper, text)[0].passage for text in ("quokka ferry", "party", "spring"))
    assert deep.field == "body" and deep.text.startswith("…") and len(deep.text) <= 202
    assert deep.text.endswith("The ferry left early. A quokka sat on the jetty.")
    assert vote.text == "Mary's party & the White House."
    assert (title.field, title.text) == ("title", "Election called for the spring")


@pytest.mark.parametrize(
    ("title", "language"), [("Iraq war goes on", "en"), ("Die Hard", "en"), ("Der Hund ist im Haus", "de")]
)
def test_an_unstated_language_is_told_from_the_words(title, language):
    assert language_of(article("a", title)) == language


def test_pages_are_those_of_a_plain_bm25_under_any_filter_and_freshness(room, clock):
    """Bodies are short enough for tantivy to keep their exact lengths, in a language with no stems."""
    chance, vocabulary = random.Random(0), [f"w{number}" for number in range(25)]
    bodies = {
        f"a{n:03}": chance.choices(vocabulary, range(25, 0, -1), k=chance.randint(1, 6)) for n in range(400)
    }
    sections = {id: chance.choices(["common", "rare"], [20, 1])[0] for id in bodies}
    ages = {id: chance.choice([0, 100, 2000]) for id in bodies}
    for part in (list(bodies)[1::2], list(bodies)[::2]):
        room.put_articles(
            [
                article(
                    id,
                    body=" ".join(bodies[id]),
                    language="xx",
                    section=sections[id],
                    published=clock() - timedelta(hours=ages[id]),
                )
                for id in part
            ]
        )
        found(room, "w0")  # makes a segment of each part
    having = Counter(word for body in bodies.values() for word in set(body))
    mean = sum(map(len, bodies.values())) / len(bodies)

    def bm25(word, body):
        idf, count = math.log(1 + (len(bodies) - having[word] + 0.5) / (having[word] + 0.5)), body.count(word)
        return idf * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(body) / mean))

    for _ in range(60):
        words, offset = chance.sample(vocabulary, chance.randint(1, 4)), chance.choice([0, 7, 40])
        section, weight = chance.choice(["", "common", "rare"]), chance.choice([0, 0.5, 1])
        scores = {
            id: sum(bm25(word, body) for word in words) * (1 - weight + weight * 0.5 ** (ages[id] / 168))
            for id, body in bodies.items()
            if set(words) & set(body) and section in ("", sections[id])
        }
        expected = sorted(scores, key=lambda id: (-round(scores[id], 10), id))[offset : offset + 7]
        wanted = Filter(sections=[section]) if section else None
        answer = hits(room, " ".join(words), 7, offset=offset, filter=wanted, freshness=weight)
        assert [hit.article.id for hit in answer] == expected, (words, section, weight)
        assert [hit.score for hit in answer] == pytest.approx([scores[id] for id in expected], rel=1e-5)
        assert all(marked(hit) == [w for w in bodies[hit.article.id] if w in words] for hit in answer)


def test_what_may_not_be_served_is_found_only_for_editors(room, clock):
    hour = timedelta(hours=1)
    times = {"open": {}, "blocked": {}, "soon": {"published": clock() + hour}, "over": {"expires": clock()}}
    room.put_articles([article(id, "Quokka", **fields) for id, fields in times.items()])
    room.rules.put(Rule(action="block", article="blocked"))
    room.put_articles([article("gone", "Quokka", withdrawn=True)])
    assert found(room, "quokka") == found(room, "quokka", match="both") == ["open"]
    assert found(room, "quokka", unserved=True) == sorted(times)
    assert hits(room, "quokka", filter=Filter(sections=["none"])).no_word_matched
    clock.advance(hours=1)
    assert found(room, "quokka") == ["open", "soon"]
