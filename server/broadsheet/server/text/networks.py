"""Running a transformer: any that was exported to ONNX, or a BERT from its plain weights."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import numpy as np
import onnxruntime
from ctranslate2 import specs
from numpy.typing import NDArray
from safetensors.numpy import load_file

from broadsheet.server.text.hashing import Floats

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
WEIGHTS_FILE = "model.safetensors"
_THREADS = min(os.cpu_count() or 1, 8)

Network = Callable[[NDArray[np.int64]], Floats]
"""Token ids (texts, tokens), with no padding, to states (texts, tokens, width) or (texts, width)."""


def open_network(folder: Path) -> Network:
    """The network in `folder`, as ONNX if there is the choice."""
    for name in ONNX_FILES:
        if (folder / name).is_file():
            return _Onnx(folder / name)
    if (folder / WEIGHTS_FILE).is_file():
        return _Bert(folder)
    raise FileNotFoundError(f"it has none of {', '.join((*ONNX_FILES, WEIGHTS_FILE))}")


class _Onnx:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from searches.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        self._output = self._session.get_outputs()[0].name

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        states: Floats = self._session.run([self._output], {name: known[name] for name in self._inputs})[0]
        return states


class _Bert:
    """CTranslate2 runs it. Its own converter needs PyTorch, so the weights are handed over here."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"it is not a standard BERT, so export it to {ONNX_FILES[0]}")
        weights = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in load_file(folder / WEIGHTS_FILE).items()
        }
        model = specs.TransformerEncoderModelSpec(_bert_layers(config, weights))
        model.register_vocabulary([str(id) for id in range(model.get_vocabulary_size())])  # it is given ids
        model.config.unk_token, model.config.layer_norm_epsilon = "0", config["layer_norm_eps"]
        model.validate()
        with TemporaryDirectory() as converted:
            model.save(converted)
            self._encoder = ctranslate2.Encoder(
                converted, compute_type="float32", inter_threads=_THREADS, intra_threads=1
            )
        # Threads share out the texts. Within one, they would spin as they wait for each other.
        self._pool = ThreadPoolExecutor(_THREADS, "encoder")

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        shares = [share.tolist() for share in np.array_split(ids, min(_THREADS, len(ids)))]
        results = self._pool.map(self._encoder.forward_batch, shares)
        return np.concatenate([np.array(result.last_hidden_state) for result in results])


def _bert_layers(config: dict[str, Any], weights: dict[str, Floats]) -> Any:
    def joined(*names: str) -> list[Floats]:
        return [np.concatenate([weights[f"{name}.{part}"] for name in names]) for part in ("weight", "bias")]

    bert = specs.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=specs.Activation.GELU,
        layernorm_embedding=True,
    )
    words, positions, segments = (
        weights[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
    )
    bert.scale_embeddings, bert.embeddings[0].weight = False, words
    bert.position_encodings.encodings = positions + segments[0]  # every token is in the first segment
    bert.layernorm_embedding.gamma, bert.layernorm_embedding.beta = joined("embeddings.LayerNorm")
    for number, layer in enumerate(bert.layer):
        at, attention, forward = f"encoder.layer.{number}", layer.self_attention, layer.ffn
        for linear, *names in (
            (attention.linear[0], "attention.self.query", "attention.self.key", "attention.self.value"),
            (attention.linear[1], "attention.output.dense"),
            (forward.linear_0, "intermediate.dense"),
            (forward.linear_1, "output.dense"),
        ):
            linear.weight, linear.bias = joined(*(f"{at}.{name}" for name in names))
        attention.layer_norm.gamma, attention.layer_norm.beta = joined(f"{at}.attention.output.LayerNorm")
        forward.layer_norm.gamma, forward.layer_norm.beta = joined(f"{at}.output.LayerNorm")
    return bert
