import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking import Log, tastes
from broadsheet.server.ranking.readers.taste import TASTE_HALF_LIFE
from tests.ranking.newsroom import NOW, Site, articles_of, busy_site, log_of

AXES = articles_of([[1, 0, 0], [0, 1, 0], [0, 0, 1], [-1, 0, 0], [0, 0, 0]])


def taste(*events, articles=AXES):
    return tastes(log_of([(0, *event) for event in events]), articles, 1)


def test_clicks_are_weighted_by_age_and_kind():
    found = taste(
        (0, NOW), (1, NOW - TASTE_HALF_LIFE), (2, NOW, "share"), (3, NOW, "impression"), (3, NOW, "hide")
    )
    expected = np.array([1, 0.5, 3])
    np.testing.assert_allclose(found.vectors[0], expected / np.linalg.norm(expected), rtol=1e-6)
    assert found.clicks[0] == 3
    assert found.focus[0] == pytest.approx(np.linalg.norm(expected) / 4.5)


def test_a_second_visit_to_an_article_counts_again():
    once, twice = taste((0, NOW), (1, NOW)), taste((0, NOW), (1, NOW), (0, NOW - 11 * 3600))
    assert twice.vectors[0, 0] > once.vectors[0, 0] + 0.1


def test_the_order_of_arrival_changes_nothing():
    articles, log = busy_site(days=1, readers=30, visits=200)
    shuffled = log[np.random.default_rng(0).permutation(len(log))]
    np.testing.assert_allclose(
        tastes(shuffled, articles, 30).vectors, tastes(log, articles, 30).vectors, atol=1e-6
    )
    late, prompt = (
        Site(AXES).profile([(row, NOW + 60 * row) for row in order]) for order in ([2, 0, 1], [0, 1, 2])
    )
    np.testing.assert_allclose(late.vector, prompt.vector, atol=1e-6)
    assert late.last_read == prompt.last_read == NOW + 120


def test_a_century_does_not_erase_a_taste():
    found = taste((0, NOW - 100 * 365 * 86400), (4, NOW))
    np.testing.assert_allclose(found.vectors[0], [1, 0, 0])


def test_history_without_times_counts_like_the_earliest_click():
    found = taste((0, np.nan), (1, NOW - TASTE_HALF_LIFE), (2, NOW))
    np.testing.assert_allclose(found.vectors[0] / found.vectors[0, 2], [0.5, 0.5, 1])
    np.testing.assert_allclose(taste((0, np.nan)).vectors[0], [1, 0, 0])


@pytest.mark.parametrize("events", [[], [(0, NOW), (3, NOW + 2)], [(4, NOW)], [(0, NOW, "impression")]])
def test_no_vector_is_a_zero_row(events):
    assert not taste(*events).vectors.any()


def test_euclidean_tastes_are_means():
    found = taste((0, NOW), (1, NOW), articles=articles_of([[4, 0], [0, 2]], spherical=False))
    np.testing.assert_allclose(found.vectors[0], [2, 1])
    assert found.focus[0] == pytest.approx(0.5**0.5)


@pytest.mark.parametrize("event", [(1, 0, NOW), (0, 5, NOW), (0, -1, NOW)])
def test_an_event_out_of_range_is_refused(event):
    with pytest.raises(InvalidArgument, match="does not exist"):
        tastes(log_of([event]), AXES, 1)


def test_ragged_columns_are_refused():
    with pytest.raises(InvalidArgument, match="times"):
        Log([0], [0], [1], [], [-1])
