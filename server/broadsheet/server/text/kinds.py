"""Fitting and loading a vectoriser of any kind."""

import io
from collections.abc import Sequence
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.text.document import Document
from broadsheet.server.text.lexical import Lexical
from broadsheet.server.text.vectoriser import FORMAT, Vectoriser

if TYPE_CHECKING:
    from broadsheet.server.text.encoder import Encoder

VECTORISERS = ("tfidf", "bow", "encoder")


def fit(kind: str, documents: Sequence[Document], *, seed: int = 0, model: str | None = None) -> Vectoriser:
    """A vectoriser fitted to `documents`, of which there may be none.

    `model` is for the encoder: a name on the Hugging Face Hub, or a folder.
    """
    if kind not in VECTORISERS:
        raise InvalidArgument(f"vectors: {kind!r} is not one of {', '.join(VECTORISERS)}")
    if kind == "encoder":
        return _encoder().fit(documents, model)
    if model is not None:
        raise InvalidArgument(f"model: only the encoder takes one, not {kind}")
    return Lexical.fit(kind, documents, seed)


def load(state: bytes) -> Vectoriser:
    """The vectoriser whose `to_bytes` gave `state`."""
    try:
        arrays = dict(np.load(io.BytesIO(state), allow_pickle=False))
        version, kind = int(arrays["format"]), str(arrays["kind"])
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InvalidArgument("state: not a stored vectoriser, or a damaged one") from error
    if version != FORMAT:
        raise InvalidArgument(f"state: the vectoriser has format {version}, but this version reads {FORMAT}")
    return _encoder().load(arrays) if kind == "encoder" else Lexical(kind, arrays)


def _encoder() -> "type[Encoder]":
    try:
        from broadsheet.server.text.encoder import Encoder
    except ModuleNotFoundError as error:
        raise FailedPrecondition(
            f'the encoder needs {error.name}: from a clone of broadsheet, pip install ".[server,encoder]"'
        ) from error
    return Encoder
