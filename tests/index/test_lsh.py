import numpy as np
import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import LSH, METRICS, Flat, Work
from broadsheet.server.index.subset import Subset
from tests.datasets import dataset
from tests.index.shapes import assert_exact, assert_well_formed, make, recall, truth


def clusters(size, seed=0):
    random = np.random.default_rng(seed)
    points = random.standard_normal((size + 200, 128), np.float32) * np.float32(0.3)
    points += random.standard_normal((500, 128), np.float32)[random.integers(500, size=len(points))]
    return points[200:], points[:200]


def overlap(index, queries, k=10, work=None):
    exact = Flat(index.points).search(queries, k)[0]
    return np.mean(index.search(queries, k, work=work)[0] <= exact[:, -1:])


@pytest.fixture(scope="module")
def probing():
    vectors, queries = clusters(60_000)
    return LSH(vectors, "euclidean"), queries


def test_it_probes_bins_where_they_pay(probing):
    index, queries = probing
    work = Work()
    assert overlap(index, queries, work=work) >= 0.95
    assert index.mode == "probed bins"
    assert work.candidates < 0.02 * len(index) * len(queries)
    assert index.nbytes <= 1.5 * len(index) * 128 * 4


@pytest.mark.parametrize("k", [1, 50, 300])
def test_recall_holds_for_other_k(probing, k):
    assert overlap(*probing, k) >= 0.95


def test_recall_holds_for_queries_unlike_the_data(probing):
    index, queries = probing
    between = (queries[:100] + queries[100:]) / 2
    far = np.random.default_rng(1).standard_normal((100, 128), np.float32) * np.float32(3)
    assert overlap(index, between) >= 0.9
    assert overlap(index, far) >= 0.9


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("tables", [0, 8])
def test_each_family_finds_neighbours_by_either_way(metric, tables):
    vectors, queries, weights = make("clustered", metric, 6000, 64, queries=200)
    index, work = LSH(vectors, metric, weights=weights, tables=tables), Work()
    assert index.mode == ("probed bins" if tables else "scanned all codes")
    assert recall(index.search(queries, work=work)[0], truth(metric, queries, vectors, weights)) >= 0.95
    assert work.scans < 20 if tables else work.scans == 200
    assert work.ranked < 0.06 * len(vectors) * len(queries), "the codes ruled out too little"


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_more_dimensions_than_bits(metric):
    vectors, queries, _ = make("clustered", metric, 1500, 700, queries=100)
    assert overlap(LSH(vectors, metric), queries) >= 0.95


def test_a_higher_target_gives_higher_recall():
    vectors, queries, _ = make("gaussian", "cosine", 5000, 48, queries=300)
    targets = [0.5, 0.9, 0.99, 1]
    reached = [overlap(LSH(vectors, recall=target), queries) for target in targets]
    assert all(got >= target for got, target in zip(reached, targets, strict=True))
    assert reached[0] < reached[1] < reached[2]


def test_an_expert_sets_tables_bits_and_probes():
    vectors, queries, _ = make("gaussian", "cosine", 8000, 24, queries=100)
    table, reached, examined = truth("cosine", queries, vectors), [], []
    for tables, probes in (2, 1), (2, 8), (12, 8):
        index, work = LSH(vectors, tables=tables, bits=8, probes=probes), Work()
        distances, rows = index.search(queries, work=work)
        assert (index.tables, index.bits) == (tables, 8)
        assert_well_formed(distances, rows, table, 10)
        reached.append(recall(distances, table))
        examined.append(work.candidates)
    assert reached[0] < reached[1] < reached[2] and reached[0] < 0.6
    assert examined[1] < examined[2]


@pytest.mark.parametrize(("tables", "bits", "probes"), [(1, 64, 1), (1, 1, 1024), (256, 20, 2)])
def test_extreme_settings_still_give_full_answers(tables, bits, probes):
    vectors, queries, _ = make("gaussian", "cosine", 1500, 16)
    found = LSH(vectors, tables=tables, bits=bits, probes=probes).search(queries)
    assert_well_formed(*found, truth("cosine", queries, vectors), 10)


def test_identical_vectors():
    vectors, queries = np.ones((3000, 4), np.float32), np.eye(4, dtype=np.float32)
    assert_exact(*LSH(vectors).search(queries), truth("cosine", queries, vectors), 10)


def test_the_seed_decides_the_answers():
    vectors, queries, _ = make("gaussian", "cosine", 3000, 48)
    first, again, other = (LSH(vectors, recall=0.7, seed=seed).search(queries)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean", "manhattan"])
@pytest.mark.parametrize(("name", "file"), [("sift", "base.npy"), ("globo", "embeddings.npy")])
def test_real_vectors(name, file, metric):
    points = np.random.default_rng(0).permutation(np.load(dataset(name) / file))
    distances, _ = LSH(points[300:], metric).search(points[:300])
    assert recall(distances, truth(metric, points[:300], points[300:])) >= 0.95


@pytest.mark.parametrize(
    "options", [{"recall": 0}, {"recall": 95}, {"tables": -1}, {"bits": 65}, {"probes": 0}, {"seed": -1}]
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InvalidArgument, match=f"^{next(iter(options))}:"):
        LSH([[1, 0]], **options)


def test_learned_bins_spare_most_codes_and_keep_recall_under_a_filter_that_is_far_from_the_query():
    """Topics that overlap, as those of text do, so that hash tables cannot pay."""
    random = np.random.default_rng(0)
    topics = random.standard_normal((200, 96), np.float32)
    first, second = random.integers(200, size=(2, 12_200))
    points = topics[first] + 0.6 * topics[second] + 0.7 * random.standard_normal((12_200, 96), np.float32)
    vectors, queries, work = points[200:], points[:200], Work()
    index = LSH(vectors)
    assert (index.mode, index.tables) == ("probed bins", 0)
    assert overlap(index, queries, work=work) >= 0.95
    assert work.candidates < 0.3 * len(vectors) * len(queries)
    assert all(overlap(index, queries, k) >= 0.95 for k in (1, 100))
    for mask in first[200:] < 40, random.random(len(vectors)) < 0.1:
        distances, rows = index.among(Subset(mask), queries, 10, 1.0, Work())
        assert mask[rows].all() and recall(distances, truth("cosine", queries, vectors[mask])) >= 0.95
