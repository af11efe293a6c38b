"""These tests download all-MiniLM-L6-v2 from the Hugging Face Hub, in both its forms."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import snapshot_download

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.text import Document, fit, load
from tests.text.corpus import best

MODEL = "Xenova/all-MiniLM-L6-v2"
DOCUMENTS = [
    Document("Striker scores twice in the cup final"),
    Document("Central bank raises interest rates", "Borrowing will cost more from today. " * 200),
    Document("How to bake a sourdough loaf", section="food", tags=("bread",)),
]


@pytest.fixture(scope="module")
def encoder():
    return fit("encoder", DOCUMENTS, model=MODEL)


@pytest.fixture
def folder(tmp_path):
    """A model folder that a test may change, with plain weights and no ONNX."""
    names = ["model.safetensors", "config.json", "tokenizer.json"]
    source = Path(snapshot_download("sentence-transformers/all-MiniLM-L6-v2", allow_patterns=names))
    (tmp_path / names[0]).symlink_to(source / names[0])
    for name in names[1:]:
        shutil.copy(source / name, tmp_path)
    return tmp_path


def test_queries_find_articles_by_meaning(encoder):
    assert [best(encoder, DOCUMENTS, query) for query in ("football", "monetary policy", "cooking")] == [
        0,
        1,
        2,
    ]


def test_rows_are_unit_and_ignore_their_batch(encoder):
    documents = [
        *DOCUMENTS,
        Document("Keeper saves twice in the cup final"),
        Document(section="7"),
        Document("?"),
    ]
    vectors = encoder.transform(documents)
    assert vectors.dtype == np.float32 and vectors.shape == (6, encoder.dimension)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 1, 1, 0], abs=1e-5)
    assert np.allclose(vectors, np.vstack([encoder.transform([d]) for d in documents]), atol=1e-5)
    assert not encoder.queries([""]).any() and encoder.queries([]).shape == (0, 384)
    assert encoder.novelty(documents) == 0


def test_a_shared_section_brings_articles_nearer(encoder):
    apart, together = (
        np.dot(*encoder.transform([Document("Rain due", section="a"), Document("Tax cut", section=section)]))
        for section in "ba"
    )
    assert together > apart + 0.04


def test_state_gives_the_same_vectors(encoder):
    again = load(encoder.to_bytes())
    assert again.kind == "encoder"
    assert np.allclose(again.transform(DOCUMENTS), encoder.transform(DOCUMENTS), atol=1e-6)


def test_plain_weights_give_what_onnx_gives(encoder, folder):
    vectors = fit("encoder", DOCUMENTS, model=str(folder)).transform(DOCUMENTS)
    assert vectors.dtype == np.float32
    assert np.allclose(vectors, encoder.transform(DOCUMENTS), atol=1e-5)


def test_a_models_prompts_and_pooling_are_followed(encoder, folder):
    (folder / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"query": "query: "}}))
    expected = encoder.queries(["query: rain"])
    assert np.allclose(fit("encoder", [], model=str(folder)).queries(["rain"]), expected, atol=1e-5)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    assert not np.allclose(fit("encoder", [], model=str(folder)).queries(["rain"]), expected, atol=1e-2)


def test_a_changed_model_is_refused(folder):
    state = fit("encoder", [], model=str(folder)).to_bytes()
    (folder / "config.json").write_text("{}")
    with pytest.raises(FailedPrecondition, match="has changed"):
        load(state)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(InvalidArgument, match="none of onnx/model.onnx"):
        fit("encoder", [], model=str(tmp_path))
    with pytest.raises(InvalidArgument, match="absent.* is no folder"):
        fit("encoder", [], model=str(tmp_path / "absent"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "broadsheet.server.text.encoder", raising=False)
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(FailedPrecondition, match=r"\.\[server,encoder\]"):
        fit("encoder", [])
