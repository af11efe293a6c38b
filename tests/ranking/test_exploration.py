import numpy as np
import pytest

from broadsheet.server.ranking import Model
from tests.ranking.newsroom import NOW, Site, articles_of, log_of

OLD, GOOD, POOR = 30, 30, 31


def simulate(exploration, seed):
    """Readers click what they are shown at fixed rates. After 20 rounds, a good and a poor article appear.

    Returns, for each later round, the page that was shown and its reasons.
    """
    generator = np.random.default_rng(seed)
    rates = np.append(np.full(OLD, 0.05), [0.2, 0.003])
    articles = articles_of(np.ones((OLD + 2, 3)), born=[NOW - 1e6] * OLD + [NOW + 19.5 * 5400] * 2)
    events, pages = [], []
    for turn in range(45):
        now = NOW + turn * 5400 if turn < 20 else NOW + 20 * 5400 + turn * 60
        page = Site(articles, log_of(events), model=Model(exploration=exploration), now=now).feed()
        for reader in range(20 * turn, 20 * turn + 20):
            events += [(reader, row, now + 1, "impression") for row in page.rows]
            events += [(reader, row, now + 2) for row in page.rows if generator.random() < rates[row]]
        pages.append(dict(zip(page.rows.tolist(), page.reasons, strict=True)))
    return pages[20:]


@pytest.mark.parametrize("seed", range(3))
def test_a_good_new_article_is_found_and_a_poor_one_dropped(seed):
    pages = simulate(0.1, seed)
    assert all(list(page.values()).count("explore") <= 1 for page in pages)
    assert 1 <= sum(POOR in page for page in pages) <= 6
    assert POOR not in pages[-1]
    assert GOOD in list(pages[-1])[:2]
    assert pages[-1][GOOD] == "trending"


def test_without_exploration_it_is_never_seen():
    assert not any(GOOD in page for page in simulate(0.0, 0))


def test_a_reranked_feed_keeps_the_trials_places_but_not_for_what_was_read():
    articles = articles_of(np.ones((60, 3)), born=[NOW - 1e5] * 50 + [NOW - 10] * 10)
    events = [(r, r % 50, NOW - 9e4 + 40 * r, "impression") for r in range(2000)]
    site = Site(articles, log_of(events + [(r, row, time + 1) for r, row, time, _ in events[::3]]))
    page = site.feed([0], 30)
    assert [place for place, reason in enumerate(page.reasons, 1) if reason == "explore"] == [10, 20, 30]
    assert page.rows[9] not in site.feed([0, page.rows[9]], 30).rows
