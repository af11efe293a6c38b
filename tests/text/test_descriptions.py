import numpy as np
import pytest

from broadsheet.server.text import Description, Document, describe
from harness.corpora import labelled
from tests.datasets import dataset

RANDOM_CHARACTERS = [chr(code) for code in range(0x5000, 0x5400)]


def headlines(words, joiners, fillers, gap=" ", section="", seed=0):
    """Sixty headlines, each with one of `words` and one function word among random fillers."""
    random = np.random.default_rng(seed)
    parts = ([fillers, words, joiners, fillers, fillers] for _ in range(60))
    return [Document(gap.join(random.choice(part) for part in title), section=section) for title in parts]


@pytest.mark.parametrize(
    ("subjects", "joiners", "gap"),
    [
        (
            [["bất động sản", "Hà Nội", "du lịch"], ["công an", "y tế", "không gian"]],
            ["của", "và", "có thể"],
            " ",
        ),
        ([["房地产", "北京", "楼市"], ["世界杯", "足球", "冠军"]], ["的", "在", "可能"], ""),
        ([["White House", "senators", "WHO"], ["Super Bowl", "NFL", "coach"]], ["the", "of", "with"], " "),
    ],
)
def test_terms_are_whole_words_as_usually_written(subjects, joiners, gap):
    fillers = [f"x{n}" for n in range(1000)] if gap else RANDOM_CHARACTERS
    groups = [headlines(words, joiners, fillers, gap, seed=seed) for seed, words in enumerate(subjects)]
    for words, description in zip(subjects, describe(groups), strict=True):
        assert set(description.terms[:3]) == set(description.label.split(", ")) == set(words)
        assert not set(description.terms) & set(joiners)


def test_what_every_group_has_names_none():
    groups = [
        [Document(f"Gazette, {word}, n{n}", section="news") for n in range(20)] for word in ("rain", "tax")
    ]
    assert [description.terms for description in describe(groups)] == [("rain",), ("tax",)]


def stories(section, words, count=20):
    return [Document(f"{section}{n}, {words}", section=section) for n in range(count)]


def test_a_label_says_what_is_mostly_read_and_then_what_sets_it_apart():
    news, autos = stories("news", "election", 90), stories("autos", "Tesla", 10)
    described = describe([news + autos, news + autos[:1], news[:30] + stories("sport", "cricket")])
    assert described[0] == Description(
        "news, extra autos: Tesla", ("Tesla",), ("news", "autos"), pytest.approx((0.9, 0.1))
    )
    assert described[2].label == "news & sport: cricket"


def test_what_its_neighbours_share_names_only_one_of_them():
    common = stories("news", "White House", 40)
    groups = [common + stories("news", "Ukraine", 9), common + stories("news", "Syria", 10)]
    groups += [stories("sport", f"Team {name}") for name in "ABCDEF"]
    labels = [each.label for each in describe(groups, [[1], [0], *[[]] * 6])]
    assert labels[:2] == ["news: Ukraine, White House", "news: Syria"]


def test_one_story_does_not_name_a_group_however_often_it_is_opened():
    group = dict.fromkeys(stories("news", "harvest"), 1) | {Document("Royal Wedding", section="news"): 50}
    assert describe([group, stories("news", "budget")])[0].label == "news: harvest"


def test_sections_alone_make_a_label():
    groups = [
        [Document(section=name) for name in names] for names in (["281"] * 9 + ["5"], ["5"] * 9 + ["281"])
    ]
    assert describe(groups) == [
        Description("Section 281", (), ("281", "5"), (0.9, 0.1)),
        Description("Section 5", (), ("5", "281"), (0.9, 0.1)),
    ]


def test_sections_are_weighed_by_how_many_articles_they_have():
    group = [Document(section="9")] * 2 + [Document(section="7")] * 50
    assert describe([group])[0].sections == ("7",)


def test_labels_are_distinct_even_for_equal_and_empty_groups():
    group = [Document("Harbour reopens", section="local")]
    labels = [description.label for description in describe([group] * 5 + [[], [], [Document()]])]
    assert all(labels) and len(set(labels)) == 8
    assert describe([]) == []


def test_a_headline_stands_in_when_no_word_can_be_found():
    assert describe([[Document("大阪樱花盛开")]])[0].label == "大阪樱花盛开"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("vnexpress", {"Du lịch": "du khách", "Giáo dục": "đại học", "Kinh doanh": "ngân hàng"}),
        ("thucnews", {"education": "高考", "game": "游戏", "finance": "基金"}),
        ("bbc", {"politics": "Labour", "entertainment": "film", "business": "shares"}),
    ],
)
def test_real_categories_get_their_words(name, expected):
    dataset(name)
    articles = labelled(name)
    groups = [[d for d, category in articles.items() if category == wanted][:300] for wanted in expected]
    for word, description in zip(expected.values(), describe(groups), strict=True):
        assert word in description.terms
