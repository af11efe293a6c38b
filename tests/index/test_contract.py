"""What every index promises, for every metric."""

import numpy as np
import pytest
from scipy import sparse

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import LSH, Flat, KDTree
from tests.index.shapes import (
    PAIR_NAMES,
    PAIRS,
    SHAPES,
    assert_exact,
    assert_well_formed,
    make,
    recall,
    truth,
)

every_pair = pytest.mark.parametrize(("index", "metric"), PAIRS, ids=PAIR_NAMES)
every_index = pytest.mark.parametrize("index", [Flat, KDTree, LSH])


@every_pair
@pytest.mark.parametrize("shape", SHAPES)
def test_answers_agree_with_scipy(index, metric, shape):
    vectors, queries, weights = make(shape, metric, 2500, 40, queries=200 if index is LSH else 40)
    table = truth(metric, queries, vectors, weights)
    distances, rows = index(vectors, metric, weights=weights).search(queries)
    if index is LSH:
        assert_well_formed(distances, rows, table, 10)
        assert recall(distances, table) >= 0.95
    else:
        assert_exact(distances, rows, table, 10)


@every_pair
def test_any_small_size_dimension_and_k_is_exact(index, metric):
    for seed in range(40):
        random = np.random.default_rng(seed)
        size, dimension, k, count = (int(2 ** random.uniform(0, top)) for top in (9, 7.5, 7, 6.5))
        vectors, queries, weights = make(SHAPES[seed % len(SHAPES)], metric, size, dimension, seed, count)
        found = index(vectors, metric, weights=weights).search(queries, k)
        assert_exact(*found, truth(metric, queries, vectors, weights), k)


@every_pair
def test_a_batch_gives_what_single_queries_give(index, metric):
    vectors, queries, weights = make("clustered", metric, 1500, 20, queries=70)
    built = index(vectors, metric, weights=weights)
    singles = [built.search(query) for query in queries]
    for batched, single in zip(built.search(queries), zip(*singles, strict=True), strict=True):
        np.testing.assert_array_equal(batched, np.concatenate(single))


@every_pair
def test_ties_go_by_row(index, metric):
    vectors, _, weights = make("repeated", metric, 3000, 12)
    (table,) = truth(metric, vectors[:1], vectors, weights)
    copies = np.flatnonzero(table < table.min() + 1e-12)
    distances, rows = index(vectors, metric, weights=weights).search(vectors[0], len(copies) // 2 + 1)
    assert rows[0].tolist() == copies[: len(copies) // 2 + 1].tolist()
    assert np.all(distances == distances[0, 0]) and (metric == "dot" or not distances.any())


@every_pair
def test_answers_are_never_padded(index, metric):
    vectors, queries, weights = make("gaussian", metric, 1200, 5, queries=3)
    for size, count in (1200, 3), (2, 3), (0, 3), (2, 0):
        found = index(vectors[:size], metric, weights=weights).search(queries[:count], 1500)
        assert_exact(*found, truth(metric, queries[:count], vectors[:size], weights), 1500)


@every_index
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_outliers_and_extreme_scales(index, metric):
    vectors, queries, _ = make("gaussian", metric, 1500, 8)
    vectors[::100] *= 1e30
    vectors[1::100] *= 1e-30
    queries[:10] *= 1e5
    queries[10:20] *= 1e-30
    table = truth(metric, queries, vectors)
    distances, rows = index(vectors, metric).search(queries)
    assert_well_formed(distances, rows, table, 10)
    assert recall(distances, table) >= (0.95 if index is LSH else 1)


@every_index
def test_float64_keeps_its_precision_far_off_centre(index):
    random = np.random.default_rng(0)
    points = random.standard_normal((1540, 6)) * 1e-3 + random.choice([-1e8, 1e8], (1540, 1))
    table = truth("euclidean", points[:40], points[40:])
    distances, rows = index(points[40:], "euclidean").search(points[:40])
    assert_well_formed(distances, rows, table, 10)
    assert recall(distances, table) >= (0.95 if index is LSH else 1)


@every_index
@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype(np.uint8),
        lambda a: a.astype(np.int64),
        lambda a: a.astype(np.float16),
        lambda a: a.astype(">f4"),
        lambda a: a.tolist(),
        lambda a: np.asfortranarray(a),
        lambda a: np.frombuffer(a.tobytes(), a.dtype).reshape(a.shape),
        lambda a: sparse.csr_matrix(a),
    ],
)
def test_any_form_of_numbers_is_accepted(index, convert):
    points = np.random.default_rng(0).integers(256, size=(60, 7)).astype(np.float32)
    found = index(convert(points[5:]), "euclidean").search(convert(points[:5]))
    assert_exact(*found, truth("euclidean", points[:5], points[5:]), 10)


@every_index
def test_the_index_keeps_its_own_copy(index):
    vectors, queries, _ = make("gaussian", "euclidean", 50, 4)
    table, built = truth("euclidean", queries, vectors), index(vectors, "euclidean")
    vectors[:] = 0
    assert_exact(*built.search(queries), table, 10)


@pytest.mark.parametrize("index", [Flat, LSH])
@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_sets_of_terms_among_millions(index, metric):
    vectors, queries, _ = make("clustered", metric, 2000, 60, queries=100)
    vectors[:3] = queries[0] = 0
    terms = np.random.default_rng(0).choice(2**22, 60, replace=False)

    def spread(dense):
        rows, columns = np.indices(dense.shape).reshape(2, -1)  # zeros are stored too, and must not count
        return sparse.csr_array((dense.ravel(), (rows, terms[columns])), (len(dense), 2**22))

    table = truth(metric, queries, vectors)
    distances, rows = index(spread(vectors), metric).search(spread(queries))
    assert_well_formed(distances, rows, table, 10)
    assert recall(distances, table) >= (0.95 if index is LSH else 1)
    assert rows[0, :3].tolist() == [0, 1, 2] and not distances[0, :3].any()


@every_index
def test_cosine_ignores_length(index):
    distances, rows = index([[2, 0, 0], [30, 40, 0], [0, 0, 9], [-1, 0, 0]], "cosine").search([5, 0, 0])
    assert rows.tolist() == [[0, 1, 2, 3]]
    np.testing.assert_allclose(1 - distances, [[1, 0.6, 0, -1]], atol=1e-7)
    assert index([[0.3, 0.3, 0.3]], "cosine").search([0.7, 0.7, 0.7])[0].tolist() == [[0]]


@every_index
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 1, 1], [np.nan, 0, 1]], "row 1 holds NaN"),
        ([[np.inf, 0, 0]], "row 0 holds NaN, infinity"),
        ([[1e39, 0, 0]], "too large for float32"),
        ([[0, 0, 0]], "all zeros"),
        ([[1, 0, 0], [1, 0]], "differ in length"),
        ([["a", "b", "c"]], "real numbers"),
        ([[1j, 0, 0]], "real numbers"),
        ([[[1, 0, 0]]], "one vector a row"),
    ],
)
def test_bad_vectors_are_refused_by_name(index, bad, message):
    with pytest.raises(InvalidArgument, match=f"^vectors: .*{message}"):
        index(bad, "cosine")
    with pytest.raises(InvalidArgument, match=f"^queries: .*{message}"):
        index([[1, 2, 3]], "cosine").search(bad)


@every_index
def test_bad_arguments_are_refused_by_name(index):
    vectors = [[1, 2, 3]]
    for message, call in {
        "expected 3 dimensions, but got 2": lambda: index(vectors).search([1, 0]),
        "k: .* got 0": lambda: index(vectors).search(vectors, 0),
        "k: .* got 2.5": lambda: index(vectors).search(vectors, 2.5),
        "alpha: .* got 0.5": lambda: index(vectors).search(vectors, alpha=0.5),
        "alpha: .* got nan": lambda: index(vectors).search(vectors, alpha=np.nan),
        "unknown metric 'l2'; choose from euclidean": lambda: index(vectors, "l2"),
        "needs one weight": lambda: index(vectors, "scaled_euclidean"),
        "weights: expected 3": lambda: index(vectors, "scaled_euclidean", weights=[1, 1]),
        "none below zero": lambda: index(vectors, "scaled_euclidean", weights=[1, -1, 1]),
        "only scaled_euclidean": lambda: index(vectors, "cosine", weights=[1, 1, 1]),
    }.items():
        with pytest.raises(InvalidArgument, match=message):
            call()
