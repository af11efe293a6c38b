"""The run's own arithmetic, held against float64 and scikit-learn."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.svm import OneClassSVM

from broadsheet.server.clustering import Clusters, outliers
from broadsheet.server.clustering.geometry import Cells, loss, middles, unit
from broadsheet.server.clustering.judging import agreement, silhouette
from broadsheet.server.clustering.kmeans import KMeans, spread_rows
from broadsheet.server.clustering.mixture import Mixture


def blobs(random, rows, width, count):
    centres = 3 * random.normal(size=(count, width))
    return (centres[random.integers(count, size=rows)] + random.normal(size=(rows, width))).astype(np.float32)


@pytest.mark.parametrize("count", [1, 63, 64, 65, 130])
@pytest.mark.parametrize("offset", [0, 1e5])
def test_distances_are_good_to_five_digits(count, offset):
    points = blobs(np.random.default_rng(count), 1100 + count, 7, 5) + np.float32(offset)
    centroids, vectors = points[:count], points[count:]
    truth = cdist(vectors, centroids, "sqeuclidean")
    np.testing.assert_allclose(Cells(centroids).distances(vectors), truth, rtol=1e-5)
    positions, distances = Cells(centroids).nearest(vectors)
    np.testing.assert_allclose(truth[np.arange(1100), positions], truth.min(axis=1), rtol=1e-5)
    np.testing.assert_allclose(distances, truth.min(axis=1), rtol=1e-5)


def test_a_far_cluster_does_not_blur_the_border_between_two_near_ones():
    clusters = Clusters([1, 2, 3], [[0, 0], [1, 0], [1e6, 1e6]], [5, 5, 5])
    vectors = np.array([[x, 0.25] for x in np.linspace(0.005, 0.995, 100)], np.float32)
    assert clusters.nearest(vectors).tolist() == [0] * 50 + [1] * 50
    assert clusters.place(vectors, np.zeros(100), np.ones(100)).tolist() == [0] * 50 + [1] * 50
    from_border = np.abs(2 * vectors[:, 0] - 1)
    own = 1 / (1 + np.exp(-10 * from_border) + np.exp(-10))
    np.testing.assert_allclose(clusters.memberships(vectors).max(axis=1), own, atol=1e-5)


def test_one_reader_gets_the_very_memberships_that_they_get_among_many():
    points = blobs(np.random.default_rng(0), 170, 33, 4)
    clusters, vectors = Clusters(np.arange(70), points[:70], np.ones(70)), points[70:]
    alone = [clusters.standing(vector, 0, 1)[0] for vector in vectors]
    np.testing.assert_array_equal(alone, clusters.memberships(vectors))


@pytest.mark.parametrize("seed", range(20))
def test_k_means_skips_no_distance_that_matters(seed):
    random, spherical = np.random.default_rng(seed), seed % 2 == 1
    rows = blobs(random, random.integers(30, 1500), random.integers(2, 12), 9)
    rows = unit(rows) if spherical else rows.round(seed % 4)  # with repeated rows and ties
    model = KMeans.around(rows, spread_rows(rows, 8, 2, random), 11, spherical)
    steps = [
        lambda: model.improve(3),
        lambda: model.split(3, random),
        lambda: model.improve(2),
        lambda: model.drop(3),
        lambda: model.reset(model.centroids[::-1]),
    ]
    for at, step in enumerate(steps * 3):
        before = model.loss
        step()
        assert model.loss == pytest.approx(
            cdist(rows, model.centroids, "sqeuclidean").min(axis=1).mean(), 1e-5
        )
        assert at % 5 == 3 or model.loss <= before * (1 + 1e-5)
        np.testing.assert_allclose(model.means(), middles(model.rows, model.labels, spherical), atol=1e-4)


def test_k_means_drops_the_centroid_that_is_least_missed():
    for seed in range(10):
        rows = blobs(np.random.default_rng(seed), 900, 5, 6)
        model = KMeans.around(rows, rows[:8], 8)
        model.improve(4)
        least = min(loss(rows, np.delete(model.centroids, at, axis=0)) for at in range(8))
        model.drop(1)
        assert model.loss == pytest.approx(least, 1e-3)


def test_the_mixture_is_scikit_learns():
    rows = blobs(np.random.default_rng(0), 600, 3, 4)
    floor = (loss(rows, rows[:4]) + 1e-6 * rows.var(axis=0).sum()) / 3
    peer = GaussianMixture(
        4,
        covariance_type="spherical",
        weights_init=np.full(4, 0.25),
        means_init=rows[:4],
        precisions_init=np.full(4, 1 / floor),
        reg_covar=floor,
        max_iter=3,
        tol=0,
    )
    with pytest.warns(match="converge"):
        peer.fit(rows)
    np.testing.assert_allclose(
        Mixture.fitted(rows, rows[:4]).memberships(rows), peer.predict_proba(rows), atol=0.01
    )


def test_the_one_class_svm_is_scikit_learns():
    random = np.random.default_rng(0)
    points = np.maximum(random.normal(0.5, 1, (600, 2)), 0)
    probes = random.uniform(0, 4, (200, 2))
    peer = OneClassSVM(gamma=0.5, nu=0.25).fit(points)
    ours = outliers._kernel(probes) @ outliers._one_class_svm(points)
    np.testing.assert_allclose(ours, peer.score_samples(probes) / peer.offset_, atol=0.05)


def test_agreement_and_silhouette_are_scikit_learns():
    for seed in range(30):
        random = np.random.default_rng(seed)
        left, right = (random.integers(random.integers(1, 5), size=seed + 1) for _ in range(2))
        assert agreement(left, right) == pytest.approx(adjusted_rand_score(left, right), abs=1e-12)
        assert agreement(left, left) == 1
        rows = blobs(random, 12 + seed, 3, 3)
        clusters = Clusters(np.arange(5), rows[:5], np.ones(5))
        peer = silhouette_score(rows, clusters.nearest(rows))
        assert silhouette(clusters, rows) == pytest.approx(peer, abs=1e-5)


def test_a_run_loads_neither_scikit_learn_nor_faiss():
    script = """
import sys, numpy
from broadsheet.server.clustering import Shard, cluster_readers
rows = numpy.random.default_rng(0).normal(size=(200, 3))
assert cluster_readers([lambda: Shard.of(rows)], spherical=False).report.members
print(sorted({"sklearn", "faiss"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
