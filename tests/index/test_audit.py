import numpy as np
import pytest
from scipy import sparse

from broadsheet.server.index import (
    KINDS,
    IndexSettings,
    LiveIndex,
    Selection,
    audit,
    auditing,
    live,
    reference,
)
from tests.index.shapes import PAIR_NAMES, PAIRS, make


def filled(shape, size, dimension, metric="cosine", **settings):
    vectors, _, weights = make(shape, metric, size, dimension)
    ids = [f"a{handle}" for handle in range(size)]
    return LiveIndex(IndexSettings(metric=metric, weights=weights, **settings), range(size), ids, vectors)


def damage(index):
    """Detach what the index searches by from the vectors that it stands for."""
    random = np.random.default_rng(0)
    if index.kind == "lsh":
        random.shuffle(index.hashed.codes[::2])
    elif index.kind == "kdtree":
        random.shuffle(index._edges)
    else:
        random.shuffle(index.points.cells)


@pytest.mark.parametrize(("index", "metric"), PAIRS, ids=PAIR_NAMES)
@pytest.mark.parametrize("shape", ["off-centre", "repeated", "sparse"])
def test_a_healthy_index_passes(index, metric, shape):
    result = audit(
        filled(shape, 1500, 24, metric, kind=index.kind), queries=200 if index.kind == "lsh" else 30
    )
    assert result.passed and not result.failing
    assert (result.kind, result.metric, result.size) == (index.kind, metric, 1500)
    assert result.target == (0.95 if index.kind == "lsh" else 1)
    assert result.recall_low < result.recall <= result.recall_high <= 1
    assert 10 < result.candidates <= 2 * 1500
    assert result.speedup == pytest.approx(result.faiss_latency_ms / result.latency_ms)


@pytest.mark.parametrize("metric", ["jaccard", "hamming"])
def test_sets_of_terms_with_empty_ones_among_them(metric):
    random = np.random.default_rng(0)
    rows, terms = random.integers(400, size=2400), random.zipf(1.1, 2400) % 2**22
    sets = sparse.csr_array((np.ones(2400), (rows, terms)), (420, 2**22))
    index = LiveIndex(IndexSettings("flat", metric), range(420), [str(i) for i in range(420)], sets)
    assert audit(index).recall == 1
    index.segments[0].index.points.postings.words[::2] = 0
    assert audit(index).failing


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_the_truth_is_pieced_together_from_blocks_and_segments(monkeypatch, metric):
    monkeypatch.setattr(
        reference, "BLOCK_VALUES", 8 * 111
    )  # the last block has fewer rows than are asked for
    index = filled("gaussian", 1000, 8, metric, kind="flat")
    index.put(range(990, 1005), [f"b{n}" for n in range(15)], np.random.default_rng(1).normal(size=(15, 8)))
    assert audit(index).recall == 1
    index.segments[0].index.points.cells[900:] = 127
    assert audit(index).failing


def test_parallel_vectors_are_ties():
    random = np.random.default_rng(0)
    vectors = random.integers(1, 4, (300, 2))[:, [0, 1, 1]] * random.integers(1, 99, (300, 1))
    assert audit(LiveIndex(IndexSettings("flat"), range(300), [str(i) for i in range(300)], vectors)).passed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [0, 1, 2, 11])
def test_tiny_indexes_pass(kind, size):
    result = audit(filled("gaussian", size, 3, kind=kind))
    assert result.passed and result.recall == 1 and result.queries == (size if size > 1 else 0)


@pytest.mark.parametrize("kind", ["flat", "kdtree", "lsh"])
def test_damage_is_caught_and_repaired(kind):
    index = filled("gaussian", 3000, 6 if kind == "kdtree" else 32, kind=kind)
    damage(index.segments[0].index)
    result = audit(index)
    assert result.failing and not result.passed and result.recall_high < result.target
    note = index.repair()
    assert note.startswith(f"Rebuilt as {kind}") and index.describe().reason == note
    assert audit(index).passed


def test_a_repair_that_fails_falls_back_to_flat_for_good():
    index = filled("gaussian", 4000, 24, kind="lsh", tables=1, bits=6, probes=1)
    assert audit(index).failing
    note = index.repair()
    assert note.startswith("Fell back to flat search") and audit(index).recall == 1
    index.delete(range(1000))
    index.settle()
    assert (index.describe().kind, index.describe().reason) == ("flat", note)


def test_a_fault_in_filtering_alone_fails_the_audit(monkeypatch):
    index = filled("gaussian", 500, 8, kind="flat")
    monkeypatch.setattr(live.Selection, "within", lambda self, segment: segment.alive)
    result = audit(index)
    assert result.recall == 1 and result.filtered_recall < 0.5 and result.failing and not result.passed


def test_alpha_is_judged_by_its_promise(monkeypatch):
    index = filled("gaussian", 4000, 8, "euclidean", kind="kdtree", alpha=1.3)
    assert audit(index).recall == 1
    monkeypatch.setattr(index.segments[0].index.metric, "reduce_ratio", lambda alpha: 1e6)
    assert audit(index).failing


def test_it_asks_only_eligible_vectors_that_tuning_never_saw(monkeypatch):
    index, asked, ask = filled("gaussian", 1600, 16, kind="lsh"), set(), auditing._Trial.ask

    def spy(trial, handles, vectors, chosen, among):
        asked.update(handles[chosen].tolist())
        ask(trial, handles, vectors, chosen, among)

    monkeypatch.setattr(auditing._Trial, "ask", spy)
    result = audit(index, among=Selection(np.ones(1400, bool)))
    main = index.segments[0]
    assert (result.size, result.queries) == (1400, 200) and max(asked) < 1400
    assert len(main.index.tuned_on) and asked.isdisjoint(main.handles[main.index.tuned_on].tolist())


def test_the_interval_covers_the_true_recall():
    index = filled("gaussian", 1200, 32, kind="lsh", recall=0.6)
    whole = audit(index, queries=1200).recall
    results = [audit(index, queries=30, seed=seed) for seed in range(20)]
    assert whole < 0.95 and sum(r.recall_low <= whole <= r.recall_high for r in results) >= 17
    assert all(r.recall_high - r.recall_low < 0.25 for r in results)
