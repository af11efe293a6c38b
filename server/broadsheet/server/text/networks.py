"""Running a transformer: any that was exported to ONNX, or a BERT from its plain weights."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy.special import ndtr, softmax

from broadsheet.server.text.hashing import Floats

ONNX_FILES = ("onnx/model.onnx", "model.onnx")
WEIGHTS_FILE = "model.safetensors"

Network = Callable[[NDArray[np.int64]], Floats]
"""Token ids (texts, tokens), with no padding, to states (texts, tokens, width) or (texts, width)."""


def open_network(folder: Path) -> Network:
    """The network in `folder`, as ONNX if there is the choice, since that is the faster."""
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
    """BERT's forward pass (Devlin et al., 2019) in NumPy, which spares an install of PyTorch."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())
        if (self._config.get("model_type"), self._config.get("hidden_act")) != ("bert", "gelu"):
            raise ValueError(f"it is not a standard BERT, so export it to {ONNX_FILES[0]}")
        self._weights = {
            name.removeprefix("bert."): values.astype(np.float32, copy=False)
            for name, values in load_file(folder / WEIGHTS_FILE).items()
        }

    def __call__(self, ids: NDArray[np.int64]) -> Floats:
        word, position, segment = (
            self._weights[f"embeddings.{name}_embeddings.weight"]
            for name in ("word", "position", "token_type")
        )
        states = word[ids] + position[: ids.shape[1]] + segment[0]
        states = self._normalised("embeddings", states.reshape(ids.size, -1))
        for number in range(self._config["num_hidden_layers"]):
            layer = f"encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, *ids.shape)
            states = self._added(f"{layer}.attention.output", states, attended)
            inner = self._linear(f"{layer}.intermediate.dense", states)
            states = self._added(f"{layer}.output", states, inner * ndtr(inner))
        return states.reshape(*ids.shape, -1)

    def _attention(self, name: str, states: Floats, texts: int, tokens: int) -> Floats:
        shape = (texts, tokens, self._config["num_attention_heads"], -1)
        query, key, value = (
            self._linear(f"{name}.{part}", states).reshape(shape).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        mixed: Floats = softmax(query @ key.swapaxes(2, 3) * query.shape[3] ** -0.5, axis=3) @ value
        return mixed.swapaxes(1, 2).reshape(states.shape)

    def _linear(self, name: str, states: Floats) -> Floats:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _added(self, name: str, states: Floats, update: Floats) -> Floats:
        return self._normalised(name, states + self._linear(f"{name}.dense", update))

    def _normalised(self, name: str, states: Floats) -> Floats:
        spread = np.sqrt(states.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        standard: Floats = (states - states.mean(axis=1, keepdims=True)) / spread
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
