import random
import unicodedata
from datetime import UTC, datetime, timedelta

import pytest

from broadsheet.client import Article, Event, Rule, Summary
from broadsheet.server.demo import SyntheticSite
from broadsheet.server.desk import Stories
from harness.copies import jaccards, load, pairs_of, stories_of
from harness.running import ids
from tests.datasets import dataset

TITLE = "Harbour bridge reopens to traffic after long repairs"
TEXT = (
    "The harbour bridge reopened to traffic on Monday after repairs that took most of the winter, the city's "
    "engineers said, ending long queues on the ferry and the ring road."
)
OTHER = (
    "Cyclists will have a lane of their own when the crossing comes back into use, although shopkeepers on "
    "the north bank fear that parking will be lost for good."
)
NOTICE = (
    "This article is for subscribers only. Sign in or choose one of our plans to go on reading, and enjoy "
    "unlimited access to all of our journalism on every device."
)
VIETNAMESE = "Cầu cảng thông xe trở lại sau nhiều tháng sửa chữa"
CHINESE = "港口大桥经过数月维修后恢复通车"


def joined(one, other, days_apart=0):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    summaries = [
        Summary("a", *([each] if isinstance(each, str) else each), published=start + timedelta(days))
        for each, days in ((one, 0), (other, days_apart))
    ]
    stories = Stories(summaries.__getitem__)
    stories.put([0, 1], summaries)
    return stories.settle(2).tolist() == [0, 0]


@pytest.mark.parametrize(
    "one, other",
    [
        (TITLE, TITLE.upper() + "!"),
        (TITLE, f"UPDATE 2-{TITLE}"),
        (TITLE, f"{TITLE} | Wire"),
        (TITLE, TITLE.replace("Harbour", "Harbor")),
        (TITLE, TITLE.replace("long ", "")),
        (TITLE, (TITLE, TEXT)),
        (VIETNAMESE, unicodedata.normalize("NFD", VIETNAMESE)),
        (CHINESE, f"快讯：{CHINESE}"),
        ((TITLE, TEXT), (TITLE, "PORTSIDE (Wire) - " + TEXT.replace("most", "much"))),
        ((TITLE, TEXT), ("Ferry queues end as engineers finish bridge", TEXT)),
    ],
)
def test_copies_are_one_story(one, other):
    assert joined(one, other) and joined(other, one)


@pytest.mark.parametrize(
    "one, other",
    [
        (TITLE, TITLE.replace("reopens", "closes")),
        (
            "Council will raise the harbour toll next year",
            "Council will not raise the harbour toll next year",
        ),
        ("Rovers beat United in the cup final", "United beat Rovers in the cup final"),
        ("Rovers and United finish 2-1 in the cup", "Rovers and United finish 1-2 in the cup"),
        ("Giá vàng hôm nay ngày 12/3", "Giá vàng hôm nay ngày 13/3"),
        ("Giá vàng trong nước tăng mạnh", "Giá vàng trong nước giảm mạnh"),
        (CHINESE, CHINESE.replace("恢复", "未恢复")),
        ("Floods close the main roads in Austria", "Floods close the main roads in Australia"),
        (TITLE, f"False: {TITLE}"),
        ("Morning briefing", "Morning briefing"),
        ("", ""),
        ((TITLE, TEXT), (TITLE, OTHER)),
        ((TITLE, NOTICE), ("Orchestra names its youngest conductor", NOTICE)),
        (("Traffic report 1", TEXT), ("Traffic report 2", TEXT)),
    ],
)
def test_different_stories_with_like_headlines_stay_apart(one, other):
    assert not joined(one, other) and not joined(other, one)


def test_a_headline_that_comes_back_each_day_is_a_column_unless_its_text_does_too():
    assert not joined(TITLE, TITLE, days_apart=1)
    assert joined((TITLE, TEXT), (TITLE, TEXT), days_apart=30)


def test_one_at_a_time_and_in_any_order_gives_the_groups_of_one_batch():
    texts = [(each.title, each.body) for each in SyntheticSite(datetime.now(UTC), 100, 1).articles]
    texts += texts[:20] + texts[:5]
    summaries, order = [Summary("")] * len(texts), random.Random(0).sample(range(len(texts)), len(texts))
    stories = Stories(summaries.__getitem__)
    for row, text in [*((row, (TITLE, TEXT)) for row in order[:9]), *((at, texts[at]) for at in order)]:
        summaries[row] = Summary("", *text)
        stories.put([row], [summaries[row]])
        table = stories.settle(len(texts))
    assert table.tolist() == stories_of(texts).tolist()
    assert pairs_of(table.tolist()) == pairs_of(texts)


def test_a_story_takes_one_slot_and_a_reader_is_not_offered_its_copy(blank):
    wires = [Article(f"wire-{n}", TITLE, TEXT, section="city") for n in range(40)]
    blank.put_articles(
        [*wires, Article("other", TITLE, OTHER), Article("third", "Orchestra names conductor")]
    )
    for _ in ("before any run", "with editions"):
        for listed in (blank.feed("new"), blank.edition()):
            assert sorted(id[:4] for id in ids(listed)) == ["othe", "thir", "wire"]
        blank.record([Event("r", "wire-7")])
        assert (
            sorted(ids(blank.feed("r")))
            == sorted(ids(blank.feed("new", exclude=["wire-3"])))
            == ["other", "third"]
        )
        blank.run_worker()
    blank.put_rule(Rule("pin", article="wire-9", slot=3))
    assert ids(blank.feed("new"))[2:] == ["wire-9"]
    blank.put_articles([Article("wire-7", "A correction about something else", OTHER[::-1])])
    assert "wire-9" in ids(blank.feed("r"))


def test_real_repeats_are_found():
    dataset("bbc")
    articles = load("bbc")
    same = jaccards([text for _, text in articles], 3, 0.5).keys()
    found = pairs_of(stories_of(articles).tolist())
    assert len(found & same) > 0.95 * len(found) and len(found & same) > 0.9 * len(same)
