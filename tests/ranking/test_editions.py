import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import Clusters
from broadsheet.server.ranking import Model, Press, print_editions
from broadsheet.server.ranking.editions import EDITION_SIZE
from tests.ranking.newsroom import (
    NOW,
    Site,
    busy_site,
    crowd,
    log_of,
    shelf_of,
    topical_clusters,
    topical_shelf,
)

SHELF, CLUSTERS = topical_shelf(), topical_clusters()


def lists(press):
    return [edition.slots.tolist() for edition in (press.front, *press.editions)]


def test_the_front_page_is_what_is_clicked_now():
    earlier = crowd({0: 3000}, NOW - 20_000) + crowd({1: 2000}, NOW - 10_000, 3000)
    site = Site(SHELF, log_of(earlier + crowd({2: 1500}, NOW - 60, 5000)))
    assert site.press.front.slots[:3].tolist() == [2, 1, 0]
    assert site.press.front.reasons[:4] == ["trending"] * 3 + ["newest"]


def test_with_no_clicks_editions_are_full_and_differ_by_cluster():
    press = Site(topical_shelf(5000), log_of([]), CLUSTERS).press
    for topic, edition in enumerate(press.editions):
        assert len(edition.slots) == len(set(edition.slots)) == EDITION_SIZE
        assert (edition.slots[:100] % 4 == topic).all()
        assert (np.diff(edition.scores) <= 0).all()


def test_with_no_clicks_the_front_page_is_the_newest_with_ties_by_id():
    shelf = shelf_of(np.eye(4), born=NOW - np.array([9, 9, 8, 1e7]), ids=["b", "a", "c", "d"])
    site = Site(shelf, log_of([]))
    assert site.ids(site.press.front) == ["c", "a", "b", "d"]


def test_a_cluster_lifts_what_its_members_choose_even_far_from_its_centroid():
    # Sport's readers go on to one food article, and science's to another.
    events = [(r, (0, 2)[r % 2] + 4 * k, np.nan) for r in range(200) for k in range(5, 10)]
    events += [(r, (1, 5)[r % 2], NOW - 100 - r) for r in range(200)]
    sport, _, science, _ = Site(SHELF, log_of(events), CLUSTERS).press.editions
    assert sport.slots[0] == 1
    assert science.slots[0] == 5


def test_a_first_click_is_not_credited_to_the_cluster_that_it_leads_to():
    press = Site(SHELF, log_of(crowd({0: 50, 1: 50})), CLUSTERS).press
    assert all(not edition.signals[:, 0].any() for edition in press.editions)


def test_years_of_silence_neither_erase_nor_reorder_the_trend():
    old = crowd({7: 40, 3: 30, 9: 20, 1: 10})
    then = Site(SHELF, log_of(old)).press
    later = NOW + 7 * 365 * 86400
    assert lists(Site(SHELF, log_of(old), now=later).press) == lists(then)
    woken = Site(SHELF, log_of([*old, (500, 20, later - 5)]), now=later).press
    assert woken.front.slots[:5].tolist() == [7, 3, 9, 1, 20]


def test_repeats_crawlers_and_outliers_move_no_edition():
    shelf, log = busy_site(days=1, readers=200, visits=600)
    events = list(zip(log.readers, log.articles, log.times, strict=True))
    placed = np.append(np.arange(200) % 4, [0, -2])

    def printed(more):
        return lists(
            print_editions(shelf, shelf.born < NOW, log_of(events + more), placed, CLUSTERS, Model(), NOW)
        )

    assert printed([(200, slot, NOW - 100 + slot) for slot in range(len(shelf))]) == printed([])
    assert printed([(201, 5, NOW - 1), (201, 6, NOW - 1)]) == printed([])
    assert printed([(200, 5, NOW - 300 + turn) for turn in range(300)]) == printed([(200, 5, NOW - 300)])
    assert printed([(200, 5, NOW - 300)]) != printed([])


def test_only_eligible_articles_are_printed():
    eligible = np.arange(len(SHELF)) % 3 > 0
    press = print_editions(SHELF, eligible, log_of(crowd({0: 9})), np.zeros(9), CLUSTERS, Model(), NOW)
    assert all(eligible[slots].all() for slots in lists(press))


@pytest.mark.parametrize("impressions", [False, True])
def test_a_stored_press_serves_the_same_feeds_where_slots_and_codes_differ(impressions):
    shelf, log = busy_site(days=1, readers=100, visits=500, impressions=impressions)
    here = Site(shelf, log, CLUSTERS)
    sections = [shelf.section_names[code] for code in shelf.sections[::-1]]
    there = Site(shelf_of(shelf.vectors[::-1], sections, shelf.born[::-1], shelf.ids[::-1]), None, CLUSTERS)
    there.press = Press.from_bytes(here.press.to_bytes(shelf), there.shelf)
    for clicks in ([], [70], [61, 77, 74]):
        one, other = here.feed(clicks, 30), there.feed([len(shelf) - 1 - slot for slot in clicks], 30)
        assert here.ids(one) == there.ids(other)
        assert one.reasons == other.reasons
        np.testing.assert_allclose(one.scores, other.scores, atol=2e-4)


def test_articles_that_left_the_shelf_drop_out_of_a_stored_press():
    site = Site(shelf_of(np.eye(3)), log_of([(0, 0, NOW - 9), (0, 1, NOW - 8), (1, 1, NOW - 7)]))
    smaller = Site(shelf_of(np.eye(3)[[0, 2]], ids=["a1", "a3"]))
    smaller.press = Press.from_bytes(site.press.to_bytes(site.shelf), smaller.shelf)
    assert smaller.ids(smaller.press.front) == ["a1", "a3"]
    assert smaller.ids(smaller.feed([0])) == ["a3"]


@pytest.mark.parametrize("data", [b"", b"nonsense", Model().to_bytes()[:200], Model().to_bytes()])
def test_a_damaged_press_is_refused(data):
    with pytest.raises(InvalidArgument, match="stored press"):
        Press.from_bytes(data, SHELF)


@pytest.mark.parametrize("articles", [0, 1, 2])
@pytest.mark.parametrize("clusters", [None, Clusters.empty(), CLUSTERS])
def test_an_almost_empty_site_prints(articles, clusters):
    site = Site(topical_shelf(articles), log_of([]), clusters)
    site.press = Press.from_bytes(site.press.to_bytes(site.shelf), site.shelf)
    assert len(site.feed().slots) == len(site.feed(vector=np.ones(8)).slots) == articles
