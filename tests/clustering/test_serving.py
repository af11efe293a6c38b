"""`Clusters`, as a server uses them: memberships, outliers and storage."""

import subprocess
import sys

import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import Clusters, Shard
from harness.planted import Newsroom, join, run, shaded


@pytest.fixture(scope="module")
def site():
    newsroom = Newsroom(7)
    readers = newsroom.readers(np.arange(600) % 6)
    return newsroom, readers, run(readers)


def flagged(clusters, readers):
    return clusters.outliers(readers.vectors, readers.clicks, readers.focus)


def test_memberships_are_sharp_inside_a_cluster_and_even_on_a_border(site):
    _, readers, outcome = site
    clusters = outcome.clusters
    border = clusters.centroids[:3] + clusters.centroids[3:]
    vectors = np.vstack([readers.vectors, border / 2])
    memberships = clusters.memberships(vectors)
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_array_equal(memberships.argmax(axis=1), clusters.nearest(vectors))
    assert np.median(memberships[:600].max(axis=1)) > 0.99
    np.testing.assert_allclose(memberships[600, [0, 3]], 0.5, atol=0.05)


def test_identical_centroids_share_a_reader():
    clusters = Clusters([1, 2], [[1, 0], [1, 0]], [5, 5])
    np.testing.assert_allclose(clusters.memberships([[0, 1]]), [[0.5, 0.5]], atol=1e-5)


@pytest.mark.parametrize("count", [1, 60])
def test_crawlers_are_flagged_and_move_no_centroid(site, count):
    newsroom, readers, clean = site
    crawlers = newsroom.crawlers(count)
    assert flagged(clean.clusters, crawlers).all()
    crawled = run(join(readers, crawlers))
    assert (clean.report.outliers, crawled.report.outliers) == (0, count)
    assert crawled.report.sizes == clean.report.sizes
    np.testing.assert_array_equal(crawled.clusters.centroids, clean.clusters.centroids)


def test_a_crawler_is_caught_on_a_site_of_five(site):
    newsroom, readers, _ = site
    assert run(join(readers[:5], newsroom.crawlers(1))).report.outliers == 1


def test_a_new_taste_and_a_keen_newcomer_are_not_outliers(site):
    newsroom, _, outcome = site
    assert not flagged(outcome.clusters, newsroom.readers(np.full(50, 6))).any()
    quiet = run(shaded(200)).clusters  # Nobody there has any clicks.
    assert not quiet.outliers(np.eye(16)[[15]], [15], [0.3]).any()
    assert quiet.outliers(np.eye(16)[[15]], [150], [0.3]).all()


def test_heavy_readers_are_ordinary_where_many_read_heavily():
    random = np.random.default_rng(0)
    base = shaded(900)
    clicks = np.ceil(random.lognormal(2.5, 1.1, 900))
    outcome = run(Shard(base.vectors, clicks, np.full(900, 0.4), base.keys), clusters=2)
    assert clicks.max() > 300
    assert outcome.report.outliers <= 1
    assert outcome.clusters.outliers(base.vectors[:1], [5000], [0.3]).all()


def test_a_wild_vector_drags_no_euclidean_centroid_but_a_far_group_is_a_taste():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(500, 4)) + 12 * np.eye(4)[np.arange(500) % 2]
    vectors[:20] = 300 + random.normal(size=(20, 4))
    vectors[20] = -1e5
    readers = Shard.of(vectors)
    outcome = run(readers, spherical=False)
    assert np.flatnonzero(flagged(outcome.clusters, readers)).tolist() == [20]
    assert sorted(outcome.report.sizes) == [20, 239, 240]


def test_clusters_survive_storage(site):
    newsroom, readers, outcome = site
    readers = join(readers, newsroom.crawlers(1))
    stored = outcome.clusters.to_bytes()
    loaded = Clusters.from_bytes(stored)
    assert loaded.to_bytes() == stored
    np.testing.assert_array_equal(
        loaded.memberships(readers.vectors), outcome.clusters.memberships(readers.vectors)
    )
    assert flagged(loaded, readers).sum() == 1
    assert len(Clusters.from_bytes(Clusters.empty().to_bytes())) == 0
    for damaged in (b"", b"nonsense", stored[:300]):
        with pytest.raises(InvalidArgument, match="stored clusters"):
            Clusters.from_bytes(damaged)
    with pytest.raises(ValueError, match="read-only"):
        loaded.centroids[0] = 0


def test_bad_vectors_are_refused(site):
    clusters = site[2].clusters
    for vectors, cause in (
        (np.ones((1, 3)), "shape"),
        (np.ones(64), "shape"),
        (np.full((1, 64), np.nan), "finite"),
    ):
        with pytest.raises(InvalidArgument, match=cause):
            clusters.nearest(vectors)
    assert clusters.nearest(np.empty((0, 64))).shape == (0,)
    with pytest.raises(InvalidArgument, match="no clusters"):
        Clusters.empty().nearest(np.ones((1, 3)))


@pytest.mark.parametrize("spherical", [True, False])
def test_one_reader_stands_where_they_do_among_many(site, spherical):
    _, readers, outcome = site
    clusters, some = outcome.clusters, readers[:40]
    vectors, clicks = some.vectors.copy(), some.clicks.copy()
    clicks[:5], vectors[5:10] = 5000, vectors[5:10] * (1 if spherical else 1000)
    if not spherical:
        clusters = clusters.moved(readers, readers, spherical=False)
    memberships, outliers = zip(*map(clusters.standing, vectors, clicks, some.focus), strict=True)
    np.testing.assert_allclose(memberships, clusters.memberships(vectors), atol=0.01)
    assert list(outliers) == clusters.outliers(vectors, clicks, some.focus).tolist()
    assert sum(outliers) == (5 if spherical else 10)


def test_serving_loads_none_of_the_libraries_of_a_run():
    script = """
import sys
from broadsheet.server.clustering import Clusters
clusters = Clusters.from_bytes(Clusters([1], [[1, 0]], [5]).to_bytes())
clusters.memberships([[0, 1]]), clusters.outliers([[0, 1]], [900], [0.1])
print(sorted({"sklearn", "scipy.optimize", "faiss", "distributed"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
