import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest
from scipy import sparse

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.index import KINDS, IndexSettings, LiveIndex, Selection, audit, live
from tests.index.shapes import make, recall, truth

every_kind = pytest.mark.parametrize("kind", KINDS)


def filled(vectors, **settings):
    return LiveIndex(IndexSettings(**settings), range(len(vectors)), names(range(len(vectors))), vectors)


def names(handles):
    """Ids whose order is not that of their handles."""
    return [f"{handle * 7919 % 10007}-{handle}" for handle in handles]


def nearest(index, query, k, **options):
    return index.search([query], k, **options)[0][1].tolist()


@pytest.mark.parametrize(
    ("kind", "metric"),
    [*((kind, "cosine") for kind in KINDS), ("lsh", "jaccard"), ("lsh", "dot"), ("kdtree", "hamming")],
)
def test_any_run_of_writes_matches_a_dictionary(kind, metric):
    random = np.random.default_rng(0)
    pool, queries, _ = make("repeated", metric, 500, 6, queries=3)
    index, stored = filled(pool[:0], kind=kind, metric=metric), {}
    for turn in range(120):
        handles = random.integers(700, size=int(2 ** random.uniform(0, 8)))
        if random.random() < 0.6:
            vectors = pool[random.integers(500, size=len(handles))]
            index.put(handles, names(handles), sparse.csr_array(vectors) if metric == "jaccard" else vectors)
            stored.update(zip(handles.tolist(), vectors, strict=True))
        else:
            index.delete(handles)
            stored = {handle: vector for handle, vector in stored.items() if handle not in handles}
        if turn % 40 == 20:
            index.settle()
        assert len(index) == len(stored)
        mask = random.random(600) < random.choice([0.02, 0.5, 1])
        eligible = [handle for handle in stored if handle < 600 and mask[handle]]
        table = truth(metric, queries, np.reshape([stored[handle] for handle in eligible], (-1, 6))).round(9)
        for (_, found), row in zip(index.search(queries, 12, among=Selection(mask)), table, strict=True):
            assert (
                found.tolist()
                == [handle for *_, handle in sorted(zip(row, names(eligible), eligible, strict=True))][:12]
            )
    index.close()


@every_kind
def test_a_rare_filter_gives_a_full_exact_answer(kind):
    vectors = np.random.default_rng(0).normal(0, 0.05, (3006, 3)) + ([[1, 0, 0]] * 3000 + [[0, 1, 0]] * 6)
    found = nearest(filled(vectors, kind=kind), [1, 0, 0], 5, among=Selection(np.arange(3006) >= 3000))
    assert found == (3000 + np.argsort(truth("cosine", [[1, 0, 0]], vectors[3000:])[0])[:5]).tolist()


@pytest.mark.parametrize("options", [{"kind": "kdtree"}, {"kind": "lsh"}, {"kind": "lsh", "tables": 12}])
def test_filters_of_any_share_keep_recall_even_when_they_exclude_the_neighbourhood(options):
    vectors, queries, _ = make("clustered", "cosine", 12_000, 24, queries=150)
    index, chance = filled(vectors, **options), np.random.default_rng(0).random(len(vectors))
    for mask in chance < 0.99, chance < 0.4, chance < 0.1, chance < 0.01, vectors[:, 0] > 0.5:
        distances, handles = map(
            np.array, zip(*index.search(queries, 10, among=Selection(mask)), strict=True)
        )
        assert handles.shape == (150, 10) and mask[handles].all()
        exact = options["kind"] == "kdtree" or mask.mean() < 0.05
        assert recall(distances, truth("cosine", queries, vectors[mask])) >= (1 if exact else 0.95)


@every_kind
def test_deletes_and_replacements_show_at_once(kind):
    index = filled([[1, 0, 0], [0.9, 0.1, 0], [0.5, 0.5, 0], [0, 1, 0]], kind=kind)
    everyone = Selection(np.ones(4, bool))
    assert nearest(index, [1, 0, 0], 9, among=everyone) == [0, 1, 2, 3]
    index.delete([1, 99])
    assert nearest(index, [1, 0, 0], 3, among=everyone) == [0, 2, 3]
    index.put([0], names([0]), [[-1, 0, 0]])
    assert nearest(index, [1, 0, 0], 9, among=everyone) == [2, 3, 0]
    index.delete([0, 2, 3])
    assert (nearest(index, [1, 0, 0], 5), len(index)) == ([], 0)


def test_a_refused_put_changes_nothing():
    index = filled([[1, 0, 0]])
    for handles, vectors in ([0, 1], [[0, 1, 0], [np.nan, 0, 0]]), ([0], [[1, 0]]), ([0, 1], [[0, 1, 0]]):
        with pytest.raises(InvalidArgument):
            index.put(handles, names(handles), vectors)
    assert [part.tolist() for part in index.search([[1, 0, 0]], 5)[0]] == [[0], [0]]


def test_writes_during_a_rebuild_are_kept(monkeypatch):
    vectors, _, _ = make("gaussian", "cosine", 300, 8)
    index = filled(vectors[:100], kind="kdtree")
    started, resume, build = threading.Event(), threading.Event(), live.build

    def held(*arguments):
        started.set()
        assert resume.wait(30)
        return build(*arguments)

    monkeypatch.setattr(live, "build", held)
    index.put(range(100, 200), names(range(100, 200)), vectors[100:200])
    assert started.wait(30)
    index.delete([5, 105])
    index.put([6, 106, 200], names([6, 106, 200]), vectors[[206, 207, 200]])
    for _ in "during", "after":
        assert sorted(nearest(index, vectors[0], 999)) == sorted(set(range(201)) - {5, 105})
        assert [nearest(index, vectors[row], 1) for row in (206, 207, 200)] == [[6], [106], [200]]
        resume.set()
        index.settle()


def test_searches_beside_writes_always_see_a_whole_index():
    vectors, _, _ = make("clustered", "cosine", 3000, 16)
    index, done = filled(vectors[:1500], kind="lsh"), threading.Event()

    def read():
        searches = 0
        while not done.is_set() or not searches:
            found = nearest(index, vectors[7], 10)
            assert found[0] == 7 and len(set(found)) == 10
            searches += 1

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        try:
            for start in range(1500, 3000, 50):
                handles = [7, *range(start, start + 50)]
                index.put(handles, names(handles), vectors[handles])
                index.delete([start - 1000])
                assert nearest(index, vectors[start], 1) == [start]
            index.settle()
        finally:
            done.set()
        for reader in readers:
            reader.result()
    assert len(index) == 2970


def test_memory_levels_off_under_churn():
    vectors, _, _ = make("gaussian", "cosine", 2000, 32)
    index = filled(vectors, kind="flat")
    index.search(vectors[:1], 1)
    before = index.describe().bytes
    for turn in range(200):
        handles = np.arange(100) + 100 * turn
        index.delete(handles)
        index.put(handles + 2000, names(handles + 2000), vectors[handles % 2000])
    index.settle()
    assert len(index) == 2000 and index.describe().bytes < 1.2 * before and len(index.segments) <= 3


def test_lsh_retunes_when_the_data_drifts():
    index = filled(make("clustered", "euclidean", 3000, 32)[0], kind="lsh", metric="euclidean")
    tuned = index.segments[0].index
    index.put(range(3000), names(range(3000)), make("gaussian", "euclidean", 3000, 32)[0] * 500 + 9000)
    index.settle()
    assert index.segments[0].index is not tuned and len(index.segments) == 1
    assert audit(index).passed and index.describe().mode == "scanned all codes"


def test_auto_serves_what_it_measured_and_says_why(monkeypatch):
    vectors, _, _ = make("gaussian", "euclidean", 3000, 3)
    index = filled(vectors[:10], metric="euclidean")
    assert index.describe().kind == "flat" and "below 2,000 vectors" in index.describe().reason
    index.put(range(3000), names(range(3000)), vectors)
    index.settle()
    described = index.describe()
    assert described.reason.startswith(f"Chose {described.kind} because") and described.size == 3000
    assert all(f"{kind} 0." in described.reason for kind in ("flat", "kdtree", "lsh"))

    for times, winner in ((3, 1, 2), "kdtree"), ((3, 4, 1), "lsh"), ((1.1, 4, 1), "flat"):
        monkeypatch.setattr(
            "broadsheet.server.index.choosing._time",
            lambda indexes, _, t=times: dict(zip(indexes, t, strict=True)),
        )
        assert filled(vectors, metric="euclidean").describe().kind == winner


def test_a_switch_keeps_the_vectors_and_the_writes_since():
    vectors, queries, _ = make("gaussian", "cosine", 3000, 8)
    index = filled(vectors, kind="flat")
    index.put([3000], ["new"], queries[:1])
    index.delete(nearest(index, queries[0], 3)[1:])
    points, before = index.segments[0].index.points, nearest(index, queries[0], 20)
    index.switch(IndexSettings("kdtree"))
    assert index.describe().kind == "kdtree" and index.segments[0].index.points is points
    assert nearest(index, queries[0], 20) == before and before[0] == 3000
    index.delete(range(1000))
    index.settle()
    assert index.describe().kind == "kdtree" and len(index.segments) == 1
    with pytest.raises(InvalidArgument, match="metric"):
        index.switch(IndexSettings(metric="euclidean"))


def test_a_table_by_handle_is_copied_and_many_ties_go_by_id():
    handles = np.random.default_rng(0).permutation(9000)[:5000].tolist()
    table = np.zeros((9000, 2), np.float32)  # cosine would refuse the rows that are left so
    table[handles] = 1
    index = LiveIndex(IndexSettings("flat"), handles, names(handles), table, by_handle=True)
    table[:] = np.nan
    assert names(nearest(index, [1, 1], 5000)) == sorted(names(handles))


def test_a_request_overrules_the_settings_alpha():
    vectors, queries, _ = make("gaussian", "euclidean", 4000, 8)
    index, table = (
        filled(vectors, kind="kdtree", metric="euclidean", alpha=5),
        truth("euclidean", queries, vectors),
    )
    loose, exact = (np.array([d for d, _ in index.search(queries, 10, alpha=alpha)]) for alpha in (None, 1))
    assert recall(loose, table) < recall(exact, table) == 1


@pytest.mark.parametrize("options", [{"kind": "kdtree", "alpha": 5}, {"kind": "lsh", "recall": 0.5}])
def test_a_request_can_ask_for_the_exact_answer(options):
    vectors, queries, _ = make("gaussian", "cosine", 4000, 12)
    index, table = filled(vectors, **options), truth("cosine", queries, vectors)
    loose, exact = (np.array([d for d, _ in index.search(queries, 10, exact=e)]) for e in (False, True))
    assert recall(loose, table) < recall(exact, table) == 1


def test_settings_survive_json():
    settings = IndexSettings("lsh", "scaled_euclidean", weights=np.array([1, 0.5]), tables=4)
    assert IndexSettings(**json.loads(json.dumps(asdict(settings)))) == settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "hnsw"}, "choose from auto, flat, kdtree, lsh"),
        ({"metric": "l2"}, "choose from euclidean"),
        ({"kind": "kdtree", "metric": "jaccard"}, "use lsh or flat"),
        ({"alpha": 0.9}, "alpha"),
        ({"recall": 1.1}, "recall"),
        ({"tables": 0, "bits": 8}, "do not apply"),
    ],
)
def test_bad_settings_are_refused_with_advice(options, message):
    with pytest.raises(InvalidArgument, match=message):
        IndexSettings(**options)
