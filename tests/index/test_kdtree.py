import numpy as np
import pytest
from scipy import sparse

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import METRICS, KDTree, Work
from tests.index.shapes import SHAPES, assert_exact, assert_well_formed, make, truth


@pytest.mark.parametrize("metric", [metric for metric in METRICS if metric not in ("jaccard", "dot")])
def test_every_answer_is_within_alpha_of_the_truth(metric):
    inexact = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        alpha, k = 1 + 3 * random.random(), int(random.integers(1, 20))
        vectors, queries, weights = make(
            SHAPES[seed % len(SHAPES)], metric, 800, random.integers(2, 14), seed
        )
        table = truth(metric, queries, vectors, weights)
        distances, rows = KDTree(vectors, metric, weights=weights, leaf_size=4).search(queries, k, alpha)
        assert_well_formed(distances, rows, table, k)
        exact = np.sort(table)[:, :k]
        assert np.all(distances <= alpha * exact * (1 + 1e-6) + 1e-14)
        inexact += np.sum(distances > exact * 1.001 + 1e-14)
    assert inexact, "alpha pruned nothing"


def test_the_tree_prunes_and_alpha_prunes_more():
    vectors, queries, _ = make("gaussian", "euclidean", 50_000, 4)
    tree, exact, loose = KDTree(vectors), Work(), Work()
    tree.search(queries, work=exact)
    tree.search(queries, alpha=3, work=loose)
    assert loose.candidates * 2 < exact.candidates < 0.02 * len(vectors) * len(queries)


@pytest.mark.parametrize("leaf_size", [1, 2, 7, 32, 33, 100, 10**9])
def test_any_leaf_size_is_exact(leaf_size):
    vectors, queries, _ = make("uneven", "euclidean", 777, 3, queries=100)
    found = KDTree(vectors, leaf_size=leaf_size).search(queries)
    assert_exact(*found, truth("euclidean", queries, vectors), 10)


def test_one_odd_point_among_thousands_of_copies():
    vectors = np.array([[1, 1, 0]] * 5000 + [[0, 0, 1]], np.float32)
    tree = KDTree(vectors, "cosine", leaf_size=8)
    assert tree.search(vectors[-1], 1)[1].tolist() == [[5000]]
    assert tree.search(vectors[0], 3)[1].tolist() == [[0, 1, 2]]


def test_what_a_tree_cannot_do_is_refused_with_advice():
    with pytest.raises(InvalidArgument, match="jaccard.*use lsh or flat"):
        KDTree([[1, 0]], "jaccard")
    with pytest.raises(InvalidArgument, match="4,194,304 features; use lsh or flat"):
        KDTree(sparse.csr_array((3, 2**22)), "hamming")
    with pytest.raises(InvalidArgument, match="leaf_size"):
        KDTree([[1, 0]], leaf_size=0)
