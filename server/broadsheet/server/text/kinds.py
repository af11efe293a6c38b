"""Fitting and loading a vectoriser of any kind."""

import io
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.server.text.document import Document
from broadsheet.server.text.lexical import Lexical
from broadsheet.server.text.vectoriser import FORMAT, Arrays, Vectoriser

if TYPE_CHECKING:
    from broadsheet.server.text.encoder import Encoder

VECTORISERS = ("tfidf", "bow", "encoder")


def fit(
    kind: str,
    documents: Sequence[Document],
    *,
    seed: int = 0,
    model: str | None = None,
    query_prefix: str | None = None,
    document_prefix: str | None = None,
    previous: bytes | None = None,
) -> Vectoriser:
    """A vectoriser fitted to `documents`, of which there may be none.

    The encoder takes a `model`, which is a name on the Hugging Face Hub or a folder, and prefixes to put
    before texts. It keeps the prefixes that were given for the same model in the `previous` state.
    """
    if kind not in VECTORISERS:
        raise InvalidArgument(f"vectors: {kind!r} is not one of {', '.join(VECTORISERS)}")
    prefixes = {"query_prefix": query_prefix, "document_prefix": document_prefix}
    given = {name: prefix for name, prefix in prefixes.items() if prefix is not None}
    if kind == "encoder":
        return _encoder().fit(documents, model, given, _arrays(previous) if previous else {})
    if model is not None or given:
        raise InvalidArgument(f"{next(iter(given), 'model')}: only the encoder takes one, not {kind}")
    return Lexical.fit(kind, documents, seed)


def load(state: bytes) -> Vectoriser:
    """The vectoriser whose `to_bytes` gave `state`."""
    kind = str((arrays := _arrays(state))["kind"])
    return _encoder().load(arrays) if kind == "encoder" else Lexical(kind, arrays)


def encoder_warning(state: bytes) -> str:
    """A clause on why an encoder's vectors should be made again; empty if there is no known reason."""
    arrays = _arrays(state)
    with suppress(FailedPrecondition, OSError, ValueError):  # this machine may lack the extra or the model
        return "" if "pooling" in arrays else _encoder().pooling_warning(arrays)
    return ""


def _arrays(state: bytes) -> Arrays:
    try:
        arrays = dict(np.load(io.BytesIO(state), allow_pickle=False))
        version, _ = int(arrays["format"]), arrays["kind"]
    except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise InvalidArgument("state: not a stored vectoriser, or a damaged one") from error
    if version != FORMAT:
        raise InvalidArgument(f"state: the vectoriser has format {version}, but this version reads {FORMAT}")
    return arrays


def _encoder() -> "type[Encoder]":
    try:
        from broadsheet.server.text.encoder import Encoder
    except ModuleNotFoundError as error:
        raise FailedPrecondition(
            f'the encoder needs {error.name}: from a clone of broadsheet, pip install ".[server,encoder]"'
        ) from error
    return Encoder
