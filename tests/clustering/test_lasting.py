"""Ids and borders last from run to run, unless tastes move."""

from dataclasses import replace

import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import Change, Shard
from broadsheet.server.clustering.lineage import inherit
from harness.planted import Newsroom, join, run, served, shaded, unit


@pytest.fixture(scope="module")
def yesterday():
    readers = shaded(800)
    return readers, run(readers)


def test_tight_groups_keep_their_ids_through_a_new_reader_and_a_new_seed():
    vectors = unit(np.eye(3)[np.arange(3001) % 3] + 0.02 * np.random.default_rng(0).normal(size=(3001, 3)))
    readers = Shard.of(vectors)
    first = run(readers[:3000])
    second = run(readers[:3000], previous=first.clusters, next_id=4)
    third = run(readers, previous=second.clusters, next_id=4, seed=9)
    assert first.report.sizes == [1000] * 3
    for later in (second, third):
        np.testing.assert_array_equal(served(later, readers), served(first, readers))
        assert (later.report.moved, later.report.changes) == (0, [])


def test_idle_readers_stay_where_a_fresh_run_would_move_them(yesterday):
    readers, before = yesterday
    today = join(readers, shaded(200, seed=1, first_key=800))
    after = run(today, previous=before.clusters, next_id=100, seed=1)
    assert np.mean(served(after, readers) != served(before, readers)) < 0.05
    fresh = run(today, seed=1).clusters.nearest(readers.vectors)
    stayed = sum(np.bincount(fresh[served(before, readers) == id]).max() for id in before.clusters.ids)
    assert stayed / len(readers) < 0.9


@pytest.mark.parametrize("options", [{}, {"clusters": 14}, {"budget": 14}])
def test_a_new_taste_among_shaded_readers_gets_a_cluster_at_once(yesterday, options):
    readers, before = yesterday
    newcomers = Shard.of(unit(np.eye(16)[15] + 0.05 * np.random.default_rng(0).normal(size=(30, 16))), 800)
    after = run(join(readers, newcomers), previous=before.clusters, next_id=100, **options)
    assert set(served(after, newcomers)) == {100}
    assert 100 not in served(after, readers)
    assert len(after.clusters) == (14 if options else 15)
    assert np.mean(served(after, readers) != served(before, readers)) < 0.1


def test_planted_tastes_are_born_and_die_and_readers_move_between_them():
    newsroom = Newsroom(6, loyalty=0.95)
    tastes = np.arange(500) % 5
    readers = newsroom.readers(tastes)
    before = run(readers)
    ids = served(before, readers)[:5]

    # Everybody leaves taste 4 for taste 0, and a fifth of the rest take up taste 5.
    tastes = np.where(tastes == 4, 0, np.where(np.arange(500) >= 400, 5, tastes))
    today = replace(newsroom.readers(tastes), keys=readers.keys)
    after = run(today, previous=before.clusters, next_id=20)
    np.testing.assert_array_equal(served(after, today), np.append(ids, 20)[tastes])
    assert after.report.changes == [Change("birth", [], [20]), Change("death", [ids[4]], [])]
    assert sorted(after.clusters.ids) == sorted([*ids[:4], 20])


def test_a_site_that_has_outgrown_its_clusters_gets_new_ones():
    readers = shaded(900)
    early = run(readers[:120])
    later = run(readers, previous=early.clusters, next_id=100)
    assert (len(early.clusters), len(later.clusters)) == (5, 15)
    assert set(early.clusters.ids) < set(later.clusters.ids)


@pytest.mark.parametrize(
    ("common", "ids", "changes"),
    [
        ([[0, 50], [40, 1]], [8, 3], []),
        ([[30, 20, 0], [0, 0, 40]], [3, 10, 8], [Change("split", [3], [3, 10])]),
        ([[50], [20]], [3], [Change("merge", [3, 8], [3])]),
        ([[50, 0, 10], [0, 40, 10]], [3, 8, 10], [Change("birth", [], [10])]),
        ([[50, 0], [0, 40], [5, 5]], [3, 8], [Change("death", [9], [])]),
        ([[50, 0], [0, 0]], [3, 10], [Change("birth", [], [10]), Change("death", [8], [])]),
    ],
)
def test_changes_are_told_by_the_readers_in_common(common, ids, changes):
    found, told = inherit(
        np.array(common), np.ones_like(common, bool), np.array([3, 8, 9])[: len(common)], 10
    )
    assert (found.tolist(), told) == (ids, changes)


def test_clusters_die_with_the_last_reader(yesterday):
    readers, before = yesterday
    after = run(readers[:0], previous=before.clusters)
    assert [change.before[0] for change in after.report.changes] == before.clusters.ids.tolist()
    assert after.regression is None


@pytest.mark.parametrize("spherical", [True, False])
def test_ids_last_across_a_change_of_space(spherical):
    newsroom = Newsroom(6)
    old = newsroom.readers(newsroom.tastes(400))
    before = run(old, next_id=11)
    vectors = old.vectors @ np.random.default_rng(0).normal(size=(64, 40))
    new = replace(old, vectors=unit(vectors) if spherical else vectors)
    carried = before.clusters.moved(old[:200], new[:200])
    assert (carried.centroids.shape, carried.spherical) == ((6, 40), spherical)
    after = run(new, spherical, previous=carried, next_id=17)
    assert np.mean(served(after, new) == served(before, old)) > 0.99
    assert after.report.changes == []

    assert before.clusters.moved(old[:2], new[:2]).ids.tolist() == before.clusters.ids.tolist()
    with pytest.raises(InvalidArgument, match="same readers"):
        before.clusters.moved(old[:5], new[1:6])
