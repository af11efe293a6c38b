import io
import os
import subprocess
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.text import Document, fit, load
from harness.corpora import labelled
from tests.datasets import dataset
from tests.text.corpus import best, planted, purity

DOCUMENTS, SUBJECTS = planted(900)


@pytest.fixture(
    scope="module", params=[(kind, size) for kind in ("tfidf", "bow") for size in (0, 1, 12, 900)]
)
def vectoriser(request):
    kind, size = request.param
    return fit(kind, DOCUMENTS[:size])


@pytest.fixture(scope="module")
def fitted():
    return fit("tfidf", DOCUMENTS)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.lists(st.builds(Document, st.text(), st.text(), st.text(), st.tuples(st.text())), max_size=4))
def test_rows_are_unit_or_zero_and_ignore_their_batch(vectoriser, documents):
    documents = [*documents, DOCUMENTS[0]]
    vectors = vectoriser.transform(documents)
    assert vectors.dtype == np.float32 and vectors.shape == (len(documents), vectoriser.dimension)
    for document, vector in zip(documents, vectors, strict=True):
        assert np.array_equal(vector, vectoriser.transform([document])[0])
        assert not vector.any() or np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)


def test_only_an_empty_document_has_a_zero_row(vectoriser):
    documents = [
        Document(),
        Document("?!", " "),
        Document("the"),
        Document(section="7"),
        Document(tags=("#",)),
    ]
    assert vectoriser.transform(documents).any(axis=1).tolist() == [False, False, True, True, True]
    assert vectoriser.queries(["", "…", "the"]).any(axis=1).tolist() == [False, False, True]
    assert vectoriser.transform([]).shape == vectoriser.queries([]).shape == (0, vectoriser.dimension)


def test_composed_and_decomposed_text_have_one_vector(vectoriser):
    forms = [Document(unicodedata.normalize(form, "Giá vàng giảm mạnh")) for form in ("NFC", "NFD")]
    assert forms[0] != forms[1]
    assert np.array_equal(*vectoriser.transform(forms))


@pytest.mark.parametrize(
    ("query", "wanted", "others"),
    [
        ("duong sat", "Đường sắt đô thị", ["Lịch thi đấu"]),
        ("知事選挙", "東京都知事選挙が始まる", ["大阪で桜が満開"]),
        ("má", "má", ["ma", "mã"]),
        ("mã", "mã", ["ma", "má"]),
        ("ma", "ma", ["mã", "má"]),
        ("học sinh", "học sinh giỏi", ["sinh học giỏi"]),
        ("the harbour", "Storm closes a harbour", ["The best of the week"]),
    ],
)
def test_a_query_finds_its_article(vectoriser, query, wanted, others):
    assert best(vectoriser, [*map(Document, others), Document(wanted)], query) == len(others)


def test_a_name_that_the_fit_never_saw_is_found_whatever_its_capitals(vectoriser):
    documents = [replace(document, section="news") for document in DOCUMENTS]
    documents[400] = replace(documents[400], body=documents[400].body + " said Zorvath")
    assert best(vectoriser, documents, "zorvath") == 400
    assert np.array_equal(*vectoriser.queries(["zorvath quill", "Zorvath Quill"]))


def test_headlines_find_their_articles(vectoriser):
    scores = vectoriser.queries([d.title for d in DOCUMENTS]) @ vectoriser.transform(DOCUMENTS).T
    assert (scores.argmax(axis=1) == np.arange(len(DOCUMENTS))).mean() > 0.98


def test_a_long_body_does_not_drown_its_headline(vectoriser):
    article = Document("harbour reopens", ", ".join(f"word{n}" for n in range(200)))
    assert vectoriser.transform([article])[0] @ vectoriser.queries([article.title])[0] > 0.3


def test_new_sections_and_tags_count(vectoriser):
    first, same_section, same_tag, neither = vectoriser.transform(
        [
            Document("alpha bravo", section="Chess", tags=("openings",)),
            Document("charlie delta", section="chess"),
            Document("echo foxtrot", tags=("openings",)),
            Document("golf hotel", section="Opera", tags=("arias",)),
        ]
    )
    assert min(first @ same_section, first @ same_tag) > first @ neither + 0.1


def test_state_gives_the_same_vectors(vectoriser):
    again = load(vectoriser.to_bytes())
    assert (again.kind, again.dimension) == (vectoriser.kind, vectoriser.dimension)
    assert np.array_equal(again.transform(DOCUMENTS[:300]), vectoriser.transform(DOCUMENTS[:300]))
    assert again.to_bytes() == vectoriser.to_bytes()


@pytest.mark.parametrize("kind", ["tfidf", "bow"])
def test_topics_join_new_articles_that_share_few_words(kind):
    later, subjects = planted(600, seed=1)
    assert purity(fit(kind, []).transform(later), subjects) < 0.6
    assert purity(fit(kind, DOCUMENTS).transform(later), subjects) > 0.95


def test_only_tfidf_discounts_a_term_that_every_article_has():
    documents = [Document(f"gazette, item{n}") for n in range(9)]
    tfidf, bow = (np.dot(*fit(kind, documents).transform(documents[:2])) for kind in ("tfidf", "bow"))
    assert tfidf < 0.25 and bow > 0.4


def test_a_query_without_marks_reaches_the_topics_of_the_marked_word():
    documents = [replace(d, title=d.title + " đường") if d.body.count("s0w") > 2 else d for d in DOCUMENTS]
    vectoriser = fit("tfidf", documents)
    scores = vectoriser.transform(DOCUMENTS) @ vectoriser.queries(["duong"])[0]
    assert scores[SUBJECTS == 0].mean() > scores[SUBJECTS != 0].mean() + 0.1


@pytest.mark.parametrize("seen", [True, False])
def test_sections_alone_are_nearly_orthogonal(seen):
    documents = [Document(section=str(number)) for number in range(316)]
    vectors = fit("tfidf", documents if seen else []).transform(documents)
    assert np.abs(vectors @ vectors.T - np.eye(316)).max() < (1e-4 if seen else 0.3)


@pytest.mark.parametrize(
    "documents",
    [
        [Document("one story told again and again")] * 200,
        [Document("red fox runs"), Document("blue whale swims")] * 100,
        [Document(f"only{n}") for n in range(200)],
        [Document()] * 200 + DOCUMENTS[:20],
    ],
)
@pytest.mark.filterwarnings("error")
def test_degenerate_collections_fit(documents):
    vectoriser = fit("tfidf", documents)
    assert best(vectoriser, [DOCUMENTS[50], documents[-1]], documents[-1].title) == 1


def test_novelty_is_the_share_that_the_fit_never_saw(fitted):
    strange = [Document(f"new{n} word{n}") for n in range(50)]
    assert fitted.novelty(DOCUMENTS) == fitted.novelty([]) == 0
    assert fitted.novelty(strange) == fitted.novelty([Document(section="7")]) == 1
    assert 0.1 < fitted.novelty(DOCUMENTS[:20] + strange) < 0.9


def test_another_process_agrees_and_loads_no_scikit_learn(fitted):
    script = """
import sys
from broadsheet.server.text import Document, load
vectors = load(sys.stdin.buffer.read()).transform([Document("s1w1 Đường", section="a", tags=("b", "c", "d"))])
assert "sklearn" not in sys.modules
sys.stdout.buffer.write(vectors.tobytes())
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=fitted.to_bytes(),
        env={**os.environ, "PYTHONHASHSEED": "7"},
        capture_output=True,
        check=True,
    )
    assert (
        done.stdout == fitted.transform([Document("s1w1 Đường", section="a", tags=("d", "c", "b"))]).tobytes()
    )


def test_the_seed_decides_the_fit(fitted):
    assert (
        fit("tfidf", DOCUMENTS).to_bytes() == fitted.to_bytes() != fit("tfidf", DOCUMENTS, seed=1).to_bytes()
    )


def test_mistakes_are_named(fitted):
    with pytest.raises(InvalidArgument, match="'word2vec' is not one of tfidf, bow, encoder"):
        fit("word2vec", [])
    with pytest.raises(InvalidArgument, match="model"):
        fit("tfidf", [], model="some/model")
    for state in (b"", b"nonsense", fitted.to_bytes()[:-100]):
        with pytest.raises(InvalidArgument, match="damaged"):
            load(state)
    newer = io.BytesIO()
    np.savez(newer, format=99, kind="tfidf")
    with pytest.raises(InvalidArgument, match="format 99"):
        load(newer.getvalue())


@pytest.mark.parametrize(("name", "floor"), [("vnexpress", 0.62), ("thucnews", 0.62), ("agnews", 0.75)])
def test_real_news_finds_its_category(name, floor):
    dataset(name)
    documents, categories = zip(*labelled(name).items(), strict=True)
    rows = np.random.default_rng(1).permutation(len(documents))[:3000]
    sample = [documents[row] for row in rows]
    assert purity(fit("tfidf", sample).transform(sample), np.array(categories)[rows]) > floor
