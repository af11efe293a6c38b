"""A neural sentence encoder. Importing this needs the `encoder` extra."""

import hashlib
import json
import logging
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download, try_to_load_from_cache
from numpy.typing import ArrayLike
from tokenizers import Tokenizer, Truncation

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.text.document import Document
from broadsheet.server.text.hashing import Floats, unit
from broadsheet.server.text.labels import Labels, commonest_sections
from broadsheet.server.text.networks import ONNX_FILES, WEIGHTS_FILE, open_network
from broadsheet.server.text.pooling import Pooling
from broadsheet.server.text.tokens import has_token, opening
from broadsheet.server.text.vectoriser import Arrays, Vectoriser

log = logging.getLogger(__name__)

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


def _prompts(folder: Path) -> dict[str, str]:
    """The prefixes that the model declares, by their names in the stored state."""
    prompts = _settings(folder / _PROMPTS).get("prompts")
    declared = prompts if isinstance(prompts, dict) else {}
    document = declared.get("document") or declared.get("passage")
    return {"query_prefix": declared.get("query") or "", "document_prefix": document or ""}


@contextmanager
def _running(model: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors derive from Exception alone
        raise InvalidArgument(f"model: cannot run {model!r}: {str(error)[:160]}") from error


class _Model:
    """A transformer with its tokeniser, laid out as sentence-transformers saves them."""

    def __init__(self, folder: Path, pooling: Pooling) -> None:
        self._pooling, self._network = pooling.checked(), open_network(folder)
        tokeniser = Tokenizer.from_file(str(folder / _TOKENISER))
        tokeniser.padding = None
        tokeniser.truncation = Truncation(max_length=_TOKENS)
        self._tokeniser = tokeniser.compile()
        self.dimension = self._run([self._tokeniser.encode("news").ids], 0).shape[1]

    def prefix_tokens(self, prefix: str) -> int:
        """How many tokens come before the text's own: the prefix's, and any mark that opens a text."""
        ids, marks = self._tokeniser.encode(prefix).ids, self._tokeniser.encode("").ids
        return len(ids) - (ids[-1:] == marks[-1:]) if prefix else 0

    def encode(self, texts: Sequence[str], prefix: str) -> Floats:
        """Unit rows, and zero for a text with no token."""
        # Texts of one length run together, so there is no padding to pay for or to change a vector.
        by_length = defaultdict(list)
        for row, text in enumerate(texts):
            if has_token(text):
                ids = self._tokeniser.encode(prefix + text).ids
                by_length[len(ids)].append((row, ids))
        vectors = np.zeros((len(texts), self.dimension), np.float32)
        for length, alike in by_length.items():
            size = _BATCH_TOKENS // length
            for start in range(0, len(alike), size):
                rows, batch = zip(*alike[start : start + size], strict=True)
                vectors[list(rows)] = self._run(batch, self.prefix_tokens(prefix))
        return unit(vectors)

    def _run(self, batch: Sequence[Sequence[int]], prefix_tokens: int) -> Floats:
        states = self._network(np.array(batch, np.int64))
        return states if states.ndim == 2 else self._pooling(states, prefix_tokens)  # a network may pool


class Encoder(Vectoriser):
    """The "encoder" vectoriser. Its state names the model and pins its content, but does not hold it."""

    kind = "encoder"

    def __init__(self, state: Arrays, folder: Path) -> None:
        self._arrays = state
        with _running(str(state["model"])):
            if "pooling" in state:
                pooling = Pooling(tuple(state["pooling"].tolist()), bool(state["include_prefix"]))
            else:
                pooling = Pooling.in_release_0_1(_settings(folder / _POOLING))
            self._model = _Model(folder, pooling)
            self._prefixes = {name: str(state.get(name, own)) for name, own in _prompts(folder).items()}
        self.dimension = self._model.dimension
        self._labels = Labels(state["sections"], self.dimension)

    @classmethod
    def fit(
        cls, documents: Sequence[Document], model: str | None, prefixes: Mapping[str, str], previous: Arrays
    ) -> "Encoder":
        """Load `model` as it is now. Only the documents' sections are read.

        A prefix that is not given is the one in the `previous` state, if that had this model, or the model's.
        """
        model = model or DEFAULT_MODEL
        folder = _folder(model)
        local = Path(model).is_dir()
        with _running(model):
            pooling = Pooling.declared(_settings(folder / _POOLING))
        name = str(folder) if local else model
        kept = previous if str(previous.get("model")) == name else {}
        state = {
            **{key: values for key, values in kept.items() if key in _prompts(folder)},
            **{key: np.array(prefix) for key, prefix in prefixes.items()},
            "pooling": np.array(pooling.modes),
            "include_prefix": np.array(pooling.include_prefix),
            "model": np.array(name),
            "revision": np.array("" if local else folder.name),  # the Hub's cache names a copy by its commit
            "digest": np.array(_digest(folder)),
            "sections": commonest_sections(documents),
        }
        encoder = cls(state, folder)
        for key, prefix in prefixes.items():
            if encoder._model.prefix_tokens(prefix) > _TOKENS // 2:
                raise InvalidArgument(f"{key}: takes over half of the {_TOKENS} word pieces that are read")
        return encoder

    @classmethod
    def load(cls, state: Arrays) -> "Encoder":
        """Load the very model that was fitted, since another's vectors would not match those stored."""
        model = str(state["model"])
        folder = _folder(model, str(state["revision"]) or None)
        if _digest(folder) != str(state["digest"]):
            raise FailedPrecondition(f"the model {model!r} has changed: put it back, or reindex with it")
        if "pooling" not in state and (warning := cls.pooling_warning(state)):
            log.warning(warning)
        return cls(state, folder)

    @staticmethod
    def pooling_warning(state: Arrays) -> str:
        """For a state of release 0.1: a clause if its pooling is not the model's own. It loads no model."""
        model = str(state["model"])
        path = Path(model, _POOLING)
        if revision := str(state["revision"]):
            cached = try_to_load_from_cache(model, _POOLING, revision=revision)
            path = Path(cached) if isinstance(cached, str) else path
        used, declared = Pooling.in_release_0_1(config := _settings(path)), Pooling.declared(config)
        if used == declared:
            return ""
        return (
            f"the encoder pools by {used}, as the stored vectors did, but its model asks for {declared}; "
            f"run `broadsheet reindex --vectors encoder --model {shlex.quote(model)}`"
        )

    def transform(self, documents: Sequence[Document]) -> Floats:
        parts = ((document.title, *sorted(set(document.tags)), document.body) for document in documents)
        texts = ["\n".join(opening(text, _TOKENS) for text in part if text) for part in parts]
        vectors = self._model.encode(texts, self._prefixes["document_prefix"])
        return unit(vectors + _SECTION_WEIGHT * self._labels.vectors(documents))

    def queries(self, texts: Sequence[str]) -> Floats:
        return self._model.encode([opening(text, _TOKENS) for text in texts], self._prefixes["query_prefix"])

    def novelty(self, documents: Sequence[Document]) -> float:
        """Always 0: the model reads new words from their pieces, and a refit would teach it nothing."""
        return 0.0

    def _state(self) -> Mapping[str, ArrayLike]:
        return self._arrays
