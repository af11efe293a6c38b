import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import Clusters, Shard, cluster_readers, members
from broadsheet.server.clustering import run as running
from harness.planted import Newsroom, loaders, run, served, shaded, unit


@pytest.mark.parametrize(
    ("count", "size", "skew", "options"),
    [(3, 600, 0, {}), (12, 900, 1, {}), (16, 900, 0, {"sections": 4}), (40, 900, 0, {})],
)
def test_planted_tastes_are_found(count, size, skew, options):
    newsroom = Newsroom(count, **options)
    tastes = newsroom.tastes(size, skew)
    readers = newsroom.readers(tastes)
    outcome = run(readers)
    peer = KMeans(count, n_init=10, random_state=0).fit_predict(readers.vectors)
    assert len(outcome.clusters) == count
    assert adjusted_rand_score(tastes, served(outcome, readers)) >= adjusted_rand_score(tastes, peer)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e6, 0), (1, 1e4)])
def test_euclidean_groups_are_found_at_any_scale(scale, offset):
    random = np.random.default_rng(0)
    groups = random.integers(4, size=400)
    # All in one direction, so that only their lengths tell them apart.
    readers = Shard.of((10 * groups[:, None] + random.normal(size=(400, 3))) * scale + offset)
    assert adjusted_rand_score(groups, served(run(readers, spherical=False), readers)) == 1


def test_readers_without_groups_get_as_many_clusters_as_they_support():
    readers = shaded(900)
    sizes = run(readers).report.sizes
    assert len(sizes) == 15
    assert min(sizes) >= 10
    assert len(run(readers, budget=6).clusters) == 6


def test_the_budget_caps_the_groups_and_a_fixed_number_overrides_both():
    newsroom = Newsroom(10)
    readers = newsroom.readers(newsroom.tastes(500))
    assert len(run(readers, budget=9).clusters) == 9
    assert len(run(readers, budget=1).clusters) == 1
    fixed = run(readers, budget=4, clusters=25)
    assert len(fixed.clusters) == 25
    assert min(fixed.report.sizes) >= 3


def test_a_few_odd_readers_get_no_cluster_of_their_own():
    newsroom = Newsroom(4, loyalty=1)
    outcome = run(newsroom.readers(np.repeat([0, 1, 2, 3], [100, 100, 100, 2])))
    assert len(outcome.clusters) == 3


@pytest.mark.parametrize("spherical", [True, False])
@pytest.mark.parametrize(("size", "most"), [(0, 0), (1, 1), (2, 1), (5, 1), (20, 2), (100, 10)])
def test_small_sites(size, most, spherical):
    outcome = run(shaded(100)[:size], spherical)
    assert min(1, size) <= len(outcome.clusters) <= most
    assert sum(outcome.report.sizes) == outcome.report.readers == size
    assert ("Small data" if size else "no readers") in " ".join(outcome.report.notes)
    json.dumps(asdict(outcome.report), allow_nan=False)


def test_no_more_readers_than_dimensions_is_small_data():
    vectors = unit(np.random.default_rng(0).normal(size=(150, 400)))
    assert "Small data" in " ".join(run(Shard.of(vectors)).report.notes)


@pytest.mark.parametrize("spherical", [True, False])
def test_a_fixed_number_yields_only_to_the_distinct_readers(spherical):
    assert run(shaded(7), spherical, clusters=7).report.sizes == [1] * 7
    for distinct in (1, 3):
        repeated = Shard.of(np.eye(4)[np.arange(60) % distinct])
        outcome = run(repeated, spherical, clusters=8)
        assert outcome.report.sizes == [60 // distinct] * distinct
        assert f"only {distinct}" in outcome.report.notes[-1]
        assert len(run(repeated, spherical).clusters) == distinct


def test_readers_who_cancel_out_still_get_a_finite_centroid():
    clusters = run(Shard.of(np.array([[1.0, 0], [-1, 0]]))).clusters
    assert clusters.memberships([[0, 1]]).tolist() == [[1]]


def test_the_report():
    readers, stages = shaded(500), []
    outcome = run(readers, progress=stages.append, next_id=40)
    report = outcome.report
    assert outcome.clusters.ids.tolist() == list(range(40, 40 + len(report.sizes)))
    assert report.sizes == np.bincount(outcome.clusters.nearest(readers.vectors)).tolist()
    assert {m.name for m in report.members} == {"k-means", "spherical k-means", "gaussian mixture", "ward"}
    assert len({member.clusters for member in report.members}) > 1
    assert all(member.error is None and 0.3 < member.agreement <= 1 for member in report.members)
    assert report.objective[-1] > 0
    assert 0 < report.silhouette < 1
    assert report.moved is None
    assert list(report.seconds) == stages
    json.dumps(asdict(report), allow_nan=False)


def test_sharding_and_order_change_nothing_when_only_a_sample_is_fitted(monkeypatch):
    monkeypatch.setattr(running, "SAMPLE", 300)
    readers, loads = shaded(2000), []
    whole = run(readers)
    shuffled = loaders(readers[np.random.default_rng(0).permutation(2000)], 170)
    shuffled.insert(3, lambda: loads.append(1) or readers[:0])
    pieces = cluster_readers(shuffled, spherical=True)
    assert pieces.clusters.to_bytes() == whole.clusters.to_bytes()
    assert sum(pieces.report.sizes) == 2000
    assert len(loads) == 2


def fail(*_):
    raise FloatingPointError("singular")


def test_a_member_that_fails_is_dropped_and_reported(monkeypatch):
    monkeypatch.setattr(members, "gaussian_mixture", fail)
    monkeypatch.setattr(members, "k_means", lambda _, vectors, *rest: np.full((len(vectors), 2), np.nan))
    newsroom = Newsroom(4)
    report = run(newsroom.readers(newsroom.tastes(300))).report
    assert len(report.sizes) == 4
    errors = {member.name: member.error for member in report.members if member.agreement is None}
    assert errors.keys() == {"gaussian mixture", "k-means"}
    assert "singular" in errors["gaussian mixture"]
    assert "failed" in report.notes[-1]


def test_a_run_fails_only_if_every_member_does(monkeypatch):
    monkeypatch.setattr(members, "_relocate", fail)
    with pytest.raises(RuntimeError, match="every member.*singular"):
        run(shaded(200))


def test_a_much_worse_run_is_called_a_regression_unless_the_operator_asked_for_it(monkeypatch):
    newsroom = Newsroom(8)
    readers = newsroom.readers(newsroom.tastes(400))
    serving = run(readers).clusters
    assert run(readers, previous=serving, seed=1).regression is None
    assert run(readers, previous=serving, clusters=2).regression is None
    assert run(readers, previous=serving, budget=2).regression is None
    monkeypatch.setattr(running, "natural_count", lambda *_: 2)
    assert "serving ones explain" in run(readers, previous=serving).regression


def test_bad_input_is_refused():
    good = shaded(20)
    broken = good.vectors.copy()
    broken[3, 1] = np.nan
    for shards, options, cause in [
        ([replace(good, vectors=broken)], {}, "finite"),
        ([replace(good, clicks=good.clicks[:3])], {}, "clicks"),
        ([replace(good, vectors=good.vectors[0])], {}, "shape"),
        ([good, Shard.of(np.eye(3), 50)], {}, "dimension"),
        ([good], {"budget": 0}, "budget"),
        ([good], {"clusters": 0}, "clusters"),
        ([good], {"seed": -1}, "seed"),
        ([good], {"previous": Clusters([1], [[1, 0]], [5])}, "new space"),
    ]:
        with pytest.raises(InvalidArgument, match=cause):
            cluster_readers([lambda shard=shard: shard for shard in shards], spherical=True, **options)


def test_two_languages_are_not_taken_for_two_tastes():
    halves = np.pad(shaded(900).vectors, [(0, 0), (0, 44)])
    halves[::2] = halves[::2, ::-1]
    assert len(run(Shard.of(halves)).clusters) == 15


def test_a_small_taste_beside_large_ones_gets_a_cluster():
    readers = Newsroom(9).readers(np.append(np.arange(1200) % 8, [8] * 15))
    assert len(run(readers).clusters) == 9


def test_stray_readers_between_two_tastes_are_not_a_third():
    newsroom = Newsroom(16, 1016, sections=3)
    assert len(run(newsroom.readers(newsroom.tastes(5000, 0.5))).clusters) == 16
