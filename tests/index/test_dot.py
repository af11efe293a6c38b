"""The dot product, whose distances may lie below zero and whose nearest row need not be the query's own."""

import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import LSH, Flat, IndexSettings, KDTree, LiveIndex, Work, audit
from tests.index.shapes import assert_exact, assert_well_formed, make, recall, truth

both = pytest.mark.parametrize("index", [Flat, LSH])


@both
def test_length_counts(index):
    vectors = [[2, 0, 0], [30, 40, 0], [0, 0, 9], [-1, 0, 0], [0, 0, 0]]
    distances, rows = index(vectors, "dot").search([[5, 0, 0], [0, 0, 0]])
    assert rows.tolist() == [[1, 0, 2, 4, 3], [0, 1, 2, 3, 4]]
    assert distances.tolist() == [[-150, -10, 0, 0, 5], [0] * 5]


@both
@pytest.mark.parametrize("batch", [1, 40])
@pytest.mark.parametrize("case", ["extreme lengths", "all products negative", "zeros"])
def test_awkward_lengths(index, batch, case):
    vectors, queries, _ = make("gaussian", "dot", 1500, 8)
    if case == "extreme lengths":
        vectors[::300] *= 1e30
        vectors[1::100] *= 1e-30
        queries[::2] *= 1e-30
    elif case == "zeros":
        vectors[5:] = 0
    else:
        vectors, queries = np.abs(vectors), -np.abs(queries)
    built, table = index(vectors, "dot"), truth("dot", queries, vectors)
    found = [built.search(queries[at : at + batch]) for at in range(0, len(queries), batch)]
    distances, rows = map(np.concatenate, zip(*found, strict=True))
    (assert_exact if index is Flat else assert_well_formed)(distances, rows, table, 10)
    assert recall(distances, table) >= 0.95


def test_lsh_spares_most_rows_when_lengths_vary():
    vectors, queries, _ = make("clustered", "dot", 6000, 64, queries=200)
    vectors *= np.random.default_rng(0).lognormal(0, 0.1, (len(vectors), 1)).astype(np.float32)
    work = Work()
    distances, _ = LSH(vectors, "dot").search(queries, work=work)
    assert recall(distances, truth("dot", queries, vectors)) >= 0.95
    assert work.ranked < 0.1 * len(vectors) * len(queries)


def test_the_audit_catches_an_index_that_forgot_the_lengths():
    vectors, _, _ = make("uneven", "dot", 1500, 16)
    index = LiveIndex(IndexSettings("flat", "dot"), range(1500), [str(i) for i in range(1500)], vectors)
    assert audit(index).recall == 1
    index.segments[0].index.points._lengths[:] = 1
    assert audit(index).failing


def test_a_kd_tree_is_refused():
    for make_one in (lambda: KDTree([[1, 0]], "dot"), lambda: IndexSettings("kdtree", "dot")):
        with pytest.raises(InvalidArgument, match="dot distance; use lsh or flat"):
            make_one()
