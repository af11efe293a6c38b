import subprocess
import sys
import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.clustering import consensus
from broadsheet.server.clustering.hellinger import align
from broadsheet.server.clustering.roots import roots_of

SIX = [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0], [0, 0, 1, 1, 1, 1]]


def random_members(random):
    """Hard and soft members that differ in K."""
    readers = random.integers(1, 40)
    return [
        random.integers(count, size=readers)
        if random.random() < 0.6
        else random.dirichlet([0.4] * count, readers)
        for count in random.integers(1, 6, size=random.integers(1, 6))
    ]


def padded(member, width):
    table = member if member.ndim == 2 else np.equal.outer(member, np.unique(member))
    return np.sqrt(np.pad(table.astype(float), [(0, 0), (0, width - table.shape[1])]))


def brute_force(member, memberships):
    """The least mean squared Hellinger distance under any permutation of the zero-padded columns."""
    own, centre = padded(member, 5), padded(memberships, 5)
    return min(((own[:, order] - centre) ** 2).sum(axis=1).mean() for order in permutations(range(5)))


@pytest.mark.parametrize("clusters", [None, 2])
def test_the_objective_never_rises_and_ends_at_the_true_distance(clusters):
    longest = 0
    for seed in range(60):
        members = random_members(np.random.default_rng(seed))
        result = consensus(members, seed, clusters=clusters)
        assert (np.diff(result.objective) <= 0).all()
        truth = np.mean([brute_force(member, result.memberships) for member in members])
        assert result.objective[-1] == pytest.approx(truth, abs=1e-9)
        np.testing.assert_allclose(result.memberships.sum(axis=1), 1)
        np.testing.assert_array_equal(result.memberships.argmax(axis=1), result.labels)
        assert list(dict.fromkeys(result.labels)) == list(range(result.labels.max() + 1))
        longest = max(longest, len(result.objective))
    assert longest > 1


def test_the_alignment_equals_brute_force():
    for seed in range(40):
        random = np.random.default_rng(seed)
        for member in random_members(random):
            centre = random.dirichlet([0.5] * random.integers(1, 6), len(member))
            assert align(roots_of(member).T @ np.sqrt(centre), len(member))[1] == pytest.approx(
                brute_force(member, centre), abs=1e-9
            )


def test_renaming_labels_or_reordering_columns_changes_nothing():
    for seed in range(60):
        random = np.random.default_rng(seed)
        members = random_members(random)
        names = random.permutation(5)
        renamed = [
            [f"c{names[label]}" for label in member]
            if member.ndim == 1
            else random.permutation(member, axis=1)
            for member in members
        ]
        one, other = consensus(members, seed), consensus(renamed, seed)
        np.testing.assert_array_equal(one.memberships, other.memberships)
        assert one.objective == other.objective


def test_one_seed_gives_one_answer_in_fresh_processes():
    script = (
        f"from broadsheet.server.clustering import consensus; r = consensus({SIX}, seed=3); print(vars(r))"
    )
    outputs = {subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)}
    assert len(outputs) == 1
    assert "array([0, 0, 0, 1, 1, 1])" in outputs.pop()


def test_a_member_is_at_no_distance_from_itself():
    result = consensus([[[0.1, 0.2, 0.7]]] * 2)
    assert 0 <= result.objective[-1] < 1e-12
    np.testing.assert_allclose(result.memberships, [[0.7, 0.2, 0.1]])


def test_noisy_members_outvote_each_other_in_linear_memory():
    random = np.random.default_rng(0)
    truth = random.integers(8, size=30_000)
    members = [
        random.permutation(8)[np.where(random.random(30_000) < 0.25, random.integers(8, size=30_000), truth)]
        for _ in range(5)
    ]
    tracemalloc.start()
    result = consensus(members)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6
    assert adjusted_rand_score(truth, members[0]) < 0.6 < 0.93 < adjusted_rand_score(truth, result.labels)


def test_more_starts_never_do_worse_and_sometimes_better():
    gains = []
    for seed in range(20):
        members = np.random.default_rng(seed).integers(5, size=(6, 40))
        gains.append(consensus(members, starts=1).objective[-1] - consensus(members, starts=5).objective[-1])
    assert min(gains) >= 0
    assert max(gains) > 0


def test_weights_decide_between_members():
    assert consensus(SIX, weights=[1, 1, 5]).labels.tolist() == [0, 0, 1, 1, 1, 1]


def test_labels_are_any_hashables():
    assert consensus([[1, "1", (1, 2), None, 1]]).labels.tolist() == [0, 1, 2, 3, 0]
    assert consensus([np.array([10**12, -1, 10**12])]).labels.tolist() == [0, 1, 0]


def test_no_readers_give_an_empty_consensus():
    assert consensus([[], []]).labels.shape == (0,)


@pytest.mark.parametrize(
    ("members", "options", "cause"),
    [
        ([], {}, "at least one"),
        ([[0, 1], [0]], {}, "number of readers"),
        ([[0.0, np.nan]], {}, "NaN"),
        ([np.array([[0.5, np.nan]])], {}, "finite"),
        ([[[1.5, -0.5]]], {}, "non-negative"),
        ([[[0, 0]]], {}, "every row"),
        ([[[1, 0], [1]]], {}, "table of numbers"),
        ([np.zeros((2, 2, 2))], {}, "dimensions"),
        ([0, 1], {}, "member 0"),
        ([[{}, {}]], {}, "hashable"),
        ([np.arange(5000)], {}, "5000 clusters"),
        (SIX, {"clusters": 0}, "clusters"),
        (SIX, {"weights": [0, 0, 0]}, "weights"),
    ],
)
def test_bad_members_are_refused(members, options, cause):
    with pytest.raises(InvalidArgument, match=cause):
        consensus(members, **options)
