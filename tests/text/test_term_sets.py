import numpy as np
import pytest

from broadsheet.server.text import Document, query_term_sets, term_sets
from tests.text.corpus import planted


def columns(text):
    return set(query_term_sets([text]).indices.tolist())


def test_a_set_holds_each_token_and_pair_once():
    sets = term_sets([Document("red fox", "Red fox. Owl"), Document(section="7")])
    assert np.diff(sets.indptr).tolist() == [4, 0]
    assert sets.dtype == np.float32 and (sets.data == 1).all() and sets.has_canonical_format


def test_rows_ignore_their_batch():
    documents, _ = planted(600)
    assert (term_sets(documents)[[599]] != term_sets(documents[599:])).nnz == 0
    assert term_sets([]).shape == (0, term_sets(documents).shape[1])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("duong sat", "Đường sắt đô thị"),
        ("知事選挙", "東京都知事選挙が始まる"),
        ("con", "Mẹ và con trong ngày khai trường"),
        ("WHO", "The WHO warns of flu"),
    ],
)
def test_a_query_is_a_subset_of_its_article(query, text):
    assert set() < columns(query) < columns(text)


def test_marks_tell_sets_apart():
    assert len({frozenset(columns(word)) for word in ("ma", "má", "mã")}) == 3


def test_function_words_are_left_out_unless_there_is_nothing_else():
    assert columns("the price of gold") == columns("price, gold")
    assert columns("The Who")
