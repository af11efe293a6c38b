import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import ConsensusClustering


@pytest.mark.parametrize("convex", [False, True])
def test_it_is_a_scikit_learn_estimator(convex):
    check_estimator(ConsensusClustering(convex=convex), on_skip=None)


@pytest.mark.parametrize("count", [2, None])
def test_rings_are_followed_and_new_points_join_them(count):
    points, rings = make_circles(500, noise=0.04, factor=0.4, random_state=0)
    model = ConsensusClustering(count, random_state=0).fit(points[:400])
    assert all(member.error is None for member in model.members_)
    assert adjusted_rand_score(rings, model.predict(points)) == 1
    assert adjusted_rand_score(rings, KMeans(2, random_state=0).fit_predict(points)) < 0.1


def test_features_in_different_units_are_standardised():
    points, kinds = load_wine(return_X_y=True)
    assert adjusted_rand_score(kinds, ConsensusClustering(3, random_state=0).fit_predict(points)) > 0.8


@pytest.mark.parametrize("convex", [False, True])
def test_memberships_agree_with_labels(convex):
    points, blobs = make_blobs(300, 5, centers=4, random_state=0)
    model = ConsensusClustering(convex=convex, random_state=0).fit(points)
    memberships = model.predict_proba(points)
    assert memberships.shape == (300, model.n_clusters_)
    np.testing.assert_allclose(memberships.sum(axis=1), 1)
    np.testing.assert_array_equal(memberships.argmax(axis=1), model.labels_)
    assert adjusted_rand_score(blobs, model.labels_) == 1


@pytest.mark.parametrize("options", [{"n_clusters": 0}, {"n_clusters": 2.5}, {"max_clusters": None}])
def test_bad_settings_are_refused(options):
    with pytest.raises(InvalidArgument, match=next(iter(options))):
        ConsensusClustering(**options).fit(np.eye(3))
