"""Euclidean vectors far from zero, or from each other, where float32 has few digits to spare."""

import numpy as np
import pytest

from broadsheet.client import Article, Event, Reader
from harness.running import ids


def stock(site, offsets, scale=1.0):
    """A group of articles and readers around each offset. Number n is in group n modulo their count."""
    chance, groups = np.random.default_rng(0), np.arange(120) % len(offsets)
    centres = 3 * chance.normal(size=(len(offsets), 8)) + np.array(offsets)[:, None]
    vectors = scale * (centres[groups] + 0.3 * chance.normal(size=(120, 8)))
    site.put_articles(Article(f"a{n}", vector=vector) for n, vector in enumerate(vectors))
    site.reindex(metric="euclidean")
    site.put_readers(Reader(f"r{n}", vector=vector) for n, vector in enumerate(vectors))


@pytest.mark.parametrize(("offset", "scale"), [(1e4, 1), (1e5, 1), (0, 1e10)])
def test_editions_and_feeds_keep_to_their_own_group(site, offset, scale):
    stock(site, [offset] * 3, scale)
    site.run_worker(3)
    for group in range(3):
        feed = site.feed(f"r{group}")
        for listed in (feed, site.edition(feed.cluster, limit=10)):
            assert {int(id[1:]) % 3 for id in ids(listed)} == {group}


def test_a_placement_names_the_cluster_of_the_feed(site):
    stock(site, [0, 0, 0, 1e5])
    site.run_worker(4)
    readers = [f"r{n}" for n in range(60)]
    assert [site.placement(id).cluster for id in readers] == [feed.cluster for feed in site.feeds(readers)]


def test_a_wild_vector_leaves_scores_finite(site):
    stock(site, [0, 0])
    site.run_worker(2)
    site.put_articles([Article("wild", vector=np.full(8, 1e12))])
    site.put_readers([Reader("given", vector=np.full(8, 1e12))])
    site.record([Event("clicked", "wild")])
    for reader in ("given", "clicked", "r0"):
        ranked = site.rank(reader, ["a1", "wild", "a2", "a3"])
        assert sorted(ids(ranked)) == ["a1", "a2", "a3", "wild"]
        assert np.isfinite([item.score for item in (*ranked, *site.feed(reader).items)]).all()


def test_wild_readers_do_not_fail_a_run(site):
    stock(site, [1e4] * 3)
    site.delete_readers([f"r{n}" for n in range(60, 120)])
    site.put_readers([Reader("far", vector=np.full(8, 1e12)), Reader("near", vector=np.ones(8))])
    for seed in range(8):
        site.run_worker(3, seed=seed)
        assert len({feed.cluster for feed in site.feeds(["r0", "r1", "r2"])}) == 3
