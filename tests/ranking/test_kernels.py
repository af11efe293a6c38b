"""The compiled steps of a feed, each against a plain statement of what it should give."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from broadsheet.server.ranking import ArticleTable, Log, ReaderSummary, profile
from broadsheet.server.ranking.feed.adjustments import FATIGUE, PATIENCE, fatigue
from broadsheet.server.ranking.feed.picks import Picks
from broadsheet.server.ranking.inputs import KIND_CODES, VISIT_GAP
from broadsheet.server.ranking.readers.profiles import RECENT
from broadsheet.server.ranking.readers.summary import CLICKS
from broadsheet.server.ranking.scoring.model import Network
from broadsheet.server.ranking.scoring.signals import SIGNALS

IMPRESSION, HIDE = KIND_CODES["impression"], KIND_CODES["hide"]


def articles_of(size, chance):
    ids = [f"a{number}" for number in chance.permutation(size)]
    vectors, sections = chance.normal(size=(size, 7)).astype("f4"), chance.integers(-1, 4, size, "i4")
    return ArticleTable(
        ids, {id: row for row, id in enumerate(ids)}, vectors, sections, "abcd", np.zeros(size), False
    )


@pytest.mark.parametrize(("rows", "first", "second"), [(0, 8, 4), (1, 0, 0), (16, 64, 32), (37, 7, 5)])
def test_a_network_gives_what_its_matrices_do(rows, first, second):
    chance, width = np.random.default_rng(rows), len(SIGNALS)
    shapes = [width, width, width, (width, first), first, (first, second), second, second]
    linear, low, high, *layers = (chance.normal(size=shape).astype("f4") for shape in shapes)
    net = Network(linear, -abs(low), abs(high), *layers)
    table = chance.normal(size=(rows, width)).astype("f4")
    hidden = np.maximum(table.clip(net.low, net.high) @ net.first + net.first_bias, 0)
    expected = table @ linear + np.maximum(hidden @ net.second + net.second_bias, 0) @ net.last
    np.testing.assert_allclose(net(table), expected, atol=2e-3)
    assert net(table[::-1]).tolist() == net(table).tolist()[::-1], "equal articles must tie exactly"


@pytest.mark.parametrize("size", [0, 1, 2, 40, 700])
def test_the_best_are_by_score_and_then_by_id(size):
    chance = np.random.default_rng(size)
    articles, rows = articles_of(size, chance), chance.permutation(size)
    scores = chance.integers(size // 3 + 1, size=size).astype(float)
    expected = sorted(range(size), key=lambda at: (-scores[at], articles.ids[rows[at]]))
    for count in (0, 1, 5, size, size + 3):
        assert articles.best(rows, scores, count).tolist() == expected[:count]


@pytest.mark.parametrize("seed", range(5))
def test_taking_the_best_is_taking_from_the_sorted(seed):
    chance = np.random.default_rng(seed)
    allowed, barred = chance.random(30) < 0.2 * seed, np.sort(chance.integers(30, size=6, dtype="i4"))
    rows, scores = chance.permutation(35).astype("i4"), chance.random(35, "f4")
    one, other = Picks(allowed, barred, 20), Picks(allowed, barred, 20)
    one.take_best(rows, scores, 1, 8)
    other.take(rows[np.argsort(-scores)], 1, 8)
    assert one.rows.tolist() == other.rows.tolist()


@pytest.mark.parametrize("events", [3, 20, 90, 600])
def test_a_profile_sums_up_the_latest_clicks(events):
    chance = np.random.default_rng(events)
    articles = articles_of(60, chance)
    rows, kinds = chance.integers(60, size=events), np.append(1, chance.integers(5, size=events - 1))
    times = np.where(chance.random(events) < 0.2, np.nan, chance.integers(events, size=events) * 500.0)
    log, summary = Log(np.zeros(events), rows, kinds, times, np.zeros(events)), ReaderSummary.empty(articles)
    for some in np.array_split(chance.permutation(events), 1 + events // 7):
        summary = summary.plus(log[some], articles)
    reader = profile(summary, articles, None)

    read = np.flatnonzero((kinds != IMPRESSION) & (kinds != HIDE))
    latest = {}
    clicks = [(np.fmax(times[at], -np.inf), articles.ids[rows[at]], rows[at]) for at in read]
    for time, _, row in sorted(clicks, reverse=True)[:CLICKS]:
        latest.setdefault(row, float(time))
    recent, when = list(latest)[:RECENT], list(latest.values())[:RECENT]
    assert (reader.recent.tolist(), reader.last_read, reader.clicks) == (recent, when[0], len(read))
    within = [later - earlier <= VISIT_GAP for later, earlier in zip(when, when[1:], strict=False)]
    assert reader.visit == 1 + [*within, False].index(False)
    assert reader.barred.tolist() == sorted(set(rows[kinds != IMPRESSION]))

    habits = Counter()
    for turn, row in enumerate(latest):
        habits[articles.sections[row]] += 0.98**turn
    sections, clicks = zip(*habits.most_common(), strict=True)
    assert reader.sections.tolist() == list(sections)
    np.testing.assert_allclose(
        [*reader.section_clicks, reader.loyalty], [*clicks, clicks[0] / sum(clicks)], 1e-5
    )

    shown = np.bincount(rows[kinds == IMPRESSION], minlength=60)
    losses = fatigue(np.arange(60, dtype="i4"), reader.ignored)
    np.testing.assert_allclose(losses, FATIGUE * np.maximum(shown - PATIENCE, 0), 1e-5)


def test_nothing_is_left_to_compile_after_warming():
    script = """
import gc
from numba.core.dispatcher import Dispatcher
from broadsheet.server import ranking
from tests.ranking.newsroom import NOW, Site, busy_site, topical_clusters

def compiled():
    return {each: len(each.signatures) for each in gc.get_objects() if issubclass(type(each), Dispatcher)}

ranking.warm()
site = Site(*busy_site(days=1, readers=30, visits=200, impressions=True), topical_clusters())
site.editions = ranking.EditionSet.from_bytes(site.editions.to_bytes(site.articles), site.articles)
before = compiled()
for events in [], [1, (2, NOW, "impression")], range(0, 80, 4):
    ranking.rank(site.profile(events), site.articles, site.editions, [1, 2], NOW)
    for variant in ranking.VARIANTS:
        site.feed(events, 500, [3], variant)
        site.feed(events, variant=variant, interests=site.articles.sections == 1)
assert sum(before.values()) > 15
print([each.__name__ for each, count in compiled().items() if count != before.get(each, 0)])
"""
    found = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2])
    assert found.strip() == "[]"
