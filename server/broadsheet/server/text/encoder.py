"""A neural sentence encoder. Importing this needs the `encoder` extra."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import ArrayLike
from tokenizers import Tokenizer, Truncation

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats, unit
from broadsheet.server.text.labels import Labels, commonest_sections
from broadsheet.server.text.networks import ONNX_FILES, WEIGHTS_FILE, open_network
from broadsheet.server.text.tokens import has_token, opening
from broadsheet.server.text.vectoriser import Arrays, Vectoriser

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_TOKENISER = "tokenizer.json"
_POOLING = "1_Pooling/config.json"
_PROMPTS = "config_sentence_transformers.json"
_FILES = (
    *ONNX_FILES,
    *(f"{name}_data" for name in ONNX_FILES),
    "config.json",
    _TOKENISER,
    _POOLING,
    _PROMPTS,
)
_TOKENS = 128  # the length that small sentence encoders are trained at
_BATCH_TOKENS = 1024
_SECTION_WEIGHT = 0.3  # beside the text's 1


def _has_onnx(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ONNX_FILES)


def _folder(model: str, revision: str | None = None) -> Path:
    """The model's own folder, or else its copy from the Hub."""
    if Path(model).is_dir():
        return Path(model).resolve()
    try:
        folder = Path(snapshot_download(model, revision=revision, allow_patterns=list(_FILES)))
        if not _has_onnx(folder):
            snapshot_download(model, revision=folder.name, allow_patterns=[WEIGHTS_FILE])
        return folder
    except Exception as error:  # the Hub's errors, its HTTP client's and the file system's share no base
        cause = str(error).strip().partition("\n")[0][:160]
        raise InvalidArgument(
            f"model: {model!r} is no folder, and the Hub did not give it: {cause}"
        ) from error


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for name in _FILES if _has_onnx(folder) else (*_FILES, WEIGHTS_FILE):
        if (folder / name).is_file():
            with (folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _settings(path: Path) -> dict[str, object]:
    return dict(json.loads(path.read_bytes())) if path.is_file() else {}


class _Model:
    """A transformer with its tokeniser, pooling and prompts, laid out as sentence-transformers saves them."""

    def __init__(self, folder: Path) -> None:
        self._network = open_network(folder)
        tokeniser = Tokenizer.from_file(str(folder / _TOKENISER))
        tokeniser.padding = None
        tokeniser.truncation = Truncation(max_length=_TOKENS)
        self._tokeniser = tokeniser.compile()
        self._first_token = bool(_settings(folder / _POOLING).get("pooling_mode_cls_token"))
        prompts = _settings(folder / _PROMPTS).get("prompts")
        self.prompts: dict[str, str] = prompts if isinstance(prompts, dict) else {}
        self.dimension = self._run([self._tokeniser.encode("news").ids]).shape[1]

    def encode(self, texts: Sequence[str], prompt: str) -> Floats:
        """Unit rows, and zero for a text with no token."""
        # Texts of one length run together, so there is no padding to pay for or to change a vector.
        by_length = defaultdict(list)
        for row, text in enumerate(texts):
            if has_token(text):
                ids = self._tokeniser.encode(prompt + text).ids
                by_length[len(ids)].append((row, ids))
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for length, alike in by_length.items():
            size = _BATCH_TOKENS // length
            for start in range(0, len(alike), size):
                rows, batch = zip(*alike[start : start + size], strict=True)
                vectors[list(rows)] = self._run(batch)
        return unit(vectors)

    def _run(self, batch: Sequence[Sequence[int]]) -> Floats:
        states = self._network(np.array(batch, np.int64))
        if states.ndim == 2:  # the network pools by itself
            return states
        return states[:, 0] if self._first_token else states.mean(axis=1)


class Encoder(Vectoriser):
    """The "encoder" vectoriser. Its state names the model and pins its content, but does not hold it."""

    kind = "encoder"

    def __init__(self, state: Arrays, folder: Path) -> None:
        self._arrays = state
        try:
            self._model = _Model(folder)
        except Exception as error:  # ONNX Runtime's errors derive from Exception alone
            raise InvalidArgument(f"model: cannot run {str(state['model'])!r}: {str(error)[:160]}") from error
        self.dimension = self._model.dimension
        self._labels = Labels(state["sections"], self.dimension)

    @classmethod
    def fit(cls, documents: Sequence[Document], model: str | None) -> "Encoder":
        """Load `model` as it is now. Only the documents' sections are read."""
        model = model or DEFAULT_MODEL
        folder = _folder(model)
        local = Path(model).is_dir()
        state = {
            "model": np.array(str(folder) if local else model),
            "revision": np.array("" if local else folder.name),  # the Hub's cache names a copy by its commit
            "digest": np.array(_digest(folder)),
            "sections": commonest_sections(documents),
        }
        return cls(state, folder)

    @classmethod
    def load(cls, state: Arrays) -> "Encoder":
        """Load the very model that was fitted, since another's vectors would not match those stored."""
        model = str(state["model"])
        folder = _folder(model, str(state["revision"]) or None)
        if _digest(folder) != str(state["digest"]):
            raise FailedPrecondition(f"the model {model!r} has changed: put it back, or reindex with it")
        return cls(state, folder)

    def transform(self, documents: Sequence[Document]) -> Floats:
        parts = ((document.title, *sorted(set(document.tags)), document.body) for document in documents)
        texts = ["\n".join(opening(text, _TOKENS) for text in part if text) for part in parts]
        prompts = self._model.prompts
        vectors = self._model.encode(texts, prompts.get("document") or prompts.get("passage", ""))
        return unit(vectors + _SECTION_WEIGHT * self._labels.vectors(documents))

    def queries(self, texts: Sequence[str]) -> Floats:
        prompt = self._model.prompts.get("query", "")
        return self._model.encode([opening(text, _TOKENS) for text in texts], prompt)

    def novelty(self, documents: Sequence[Document]) -> float:
        """Always 0: the model reads new words from their pieces, and a refit would teach it nothing."""
        return 0.0

    def _state(self) -> Mapping[str, ArrayLike]:
        return self._arrays
