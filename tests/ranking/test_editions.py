import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import Clusters
from broadsheet.server.ranking import EditionSet, Model
from broadsheet.server.ranking.editions.building import EDITION_SIZE
from tests.ranking.newsroom import (
    NOW,
    Site,
    articles_of,
    built,
    busy_site,
    crowd,
    log_of,
    topical_articles,
    topical_clusters,
)

ARTICLES, CLUSTERS = topical_articles(), topical_clusters()


def lists(editions):
    return [edition.rows.tolist() for edition in (editions.front, *editions.by_cluster)]


def test_the_front_page_is_what_is_clicked_now():
    earlier = crowd({0: 3000}, NOW - 20_000) + crowd({1: 2000}, NOW - 10_000, 3000)
    site = Site(ARTICLES, log_of(earlier + crowd({2: 1500}, NOW - 60, 5000)))
    assert site.editions.front.rows[:3].tolist() == [2, 1, 0]
    assert site.editions.front.reasons[:4] == ["trending"] * 3 + ["newest"]


def test_with_no_clicks_editions_are_full_and_differ_by_cluster():
    editions = Site(topical_articles(5000), log_of([]), CLUSTERS).editions
    for topic, edition in enumerate(editions.by_cluster):
        assert len(edition.rows) == len(set(edition.rows)) == EDITION_SIZE
        assert (edition.rows[:100] % 4 == topic).all()
        assert (np.diff(edition.scores) <= 0).all()


def test_with_no_clicks_the_front_page_is_the_newest_with_ties_by_id():
    articles = articles_of(np.eye(4), born=NOW - np.array([9, 9, 8, 1e7]), ids=["b", "a", "c", "d"])
    site = Site(articles, log_of([]))
    assert site.ids(site.editions.front) == ["c", "a", "b", "d"]


def test_a_cluster_lifts_what_its_members_choose_even_far_from_its_centroid():
    # Sport's readers go on to one food article, and science's to another.
    events = [(r, (0, 2)[r % 2] + 4 * k, np.nan) for r in range(200) for k in range(5, 10)]
    events += [(r, (1, 5)[r % 2], NOW - 100 - r) for r in range(200)]
    sport, _, science, _ = Site(ARTICLES, log_of(events), CLUSTERS).editions.by_cluster
    assert sport.rows[0] == 1
    assert science.rows[0] == 5


def test_a_first_click_is_not_credited_to_the_cluster_that_it_leads_to():
    editions = Site(ARTICLES, log_of(crowd({0: 50, 1: 50})), CLUSTERS).editions
    assert all(not edition.signals[:, 0].any() for edition in editions.by_cluster)


def test_years_of_silence_neither_erase_nor_reorder_the_trend():
    old = crowd({7: 40, 3: 30, 9: 20, 1: 10})
    then = Site(ARTICLES, log_of(old)).editions
    later = NOW + 7 * 365 * 86400
    assert lists(Site(ARTICLES, log_of(old), now=later).editions) == lists(then)
    woken = Site(ARTICLES, log_of([*old, (500, 20, later - 5)]), now=later).editions
    assert woken.front.rows[:5].tolist() == [7, 3, 9, 1, 20]


def test_repeats_crawlers_and_outliers_move_no_edition():
    articles, log = busy_site(days=1, readers=200, visits=600)
    events = list(zip(log.readers, log.articles, log.times, strict=True))
    placed = np.append(np.arange(200) % 4, [0, -2])

    def after(more):
        return lists(
            built(articles, articles.born < NOW, log_of(events + more), placed, CLUSTERS, Model(), NOW)
        )

    assert after([(200, row, NOW - 100 + row) for row in range(len(articles))]) == after([])
    assert after([(201, 5, NOW - 1), (201, 6, NOW - 1)]) == after([])
    assert after([(200, 5, NOW - 300 + turn) for turn in range(300)]) == after([(200, 5, NOW - 300)])
    assert after([(200, 5, NOW - 300)]) != after([])


def test_only_eligible_articles_are_in_editions():
    eligible = np.arange(len(ARTICLES)) % 3 > 0
    editions = built(ARTICLES, eligible, log_of(crowd({0: 9})), np.zeros(9, int), CLUSTERS, Model(), NOW)
    assert all(eligible[rows].all() for rows in lists(editions))


@pytest.mark.parametrize("impressions", [False, True])
def test_a_stored_edition_set_serves_the_same_feeds_where_rows_and_codes_differ(impressions):
    articles, log = busy_site(days=1, readers=100, visits=500, impressions=impressions)
    here = Site(articles, log, CLUSTERS)
    sections = [articles.section_names[code] for code in articles.sections[::-1]]
    there = Site(
        articles_of(articles.vectors[::-1], sections, articles.born[::-1], articles.ids[::-1]), None, CLUSTERS
    )
    there.editions = EditionSet.from_bytes(here.editions.to_bytes(articles), there.articles)
    for clicks in ([], [70], [61, 77, 74]):
        one, other = here.feed(clicks, 30), there.feed([len(articles) - 1 - row for row in clicks], 30)
        assert here.ids(one) == there.ids(other)
        assert one.reasons == other.reasons
        np.testing.assert_allclose(one.scores, other.scores, atol=2e-4)


def test_articles_that_are_gone_drop_out_of_a_stored_edition_set():
    site = Site(articles_of(np.eye(3)), log_of([(0, 0, NOW - 9), (0, 1, NOW - 8), (1, 1, NOW - 7)]))
    smaller = Site(articles_of(np.eye(3)[[0, 2]], ids=["a1", "a3"]))
    smaller.editions = EditionSet.from_bytes(site.editions.to_bytes(site.articles), smaller.articles)
    assert smaller.ids(smaller.editions.front) == ["a1", "a3"]
    assert smaller.ids(smaller.feed([0])) == ["a3"]


@pytest.mark.parametrize("data", [b"", b"nonsense", Model().to_bytes()[:200], Model().to_bytes()])
def test_a_damaged_edition_set_is_refused(data):
    with pytest.raises(InvalidArgument, match="stored edition set"):
        EditionSet.from_bytes(data, ARTICLES)


@pytest.mark.parametrize("articles", [0, 1, 2])
@pytest.mark.parametrize("clusters", [None, Clusters.empty(), CLUSTERS])
def test_an_almost_empty_site_has_editions(articles, clusters):
    site = Site(topical_articles(articles), log_of([]), clusters)
    site.editions = EditionSet.from_bytes(site.editions.to_bytes(site.articles), site.articles)
    assert len(site.feed().rows) == len(site.feed(vector=np.ones(8)).rows) == articles
