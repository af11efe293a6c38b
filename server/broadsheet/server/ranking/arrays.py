"""Array types, and the one format in which fitted state is stored."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from broadsheet.model.errors import InvalidArgument

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

NO_ROWS: Ints = np.empty(0, np.int32)
NO_FLOATS: Floats = np.empty(0, np.float32)
FORMAT = 1


def pack(what: str, facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    """JSON-ready `facts` and named arrays as one `.npz` file."""
    buffer = io.BytesIO()
    header = json.dumps({"format": FORMAT, "what": what, **facts}, separators=(",", ":")).encode()
    np.savez(buffer, header=np.frombuffer(header, np.uint8), **arrays)
    return buffer.getvalue()


def unpack(data: bytes, what: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The facts and arrays that `pack` was given for the same `what`."""
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        facts = json.loads(arrays.pop("header").tobytes())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InvalidArgument(f"the stored {what} is damaged") from error
    if facts.get("what") != what:
        raise InvalidArgument(f"the stored {what} is something else")
    if facts["format"] != FORMAT:
        raise InvalidArgument(f"the stored {what} has format {facts['format']}; this version reads {FORMAT}")
    return facts, arrays


def halved(values: Floats) -> Floats:
    """Float32 values that float16 holds exactly, so that storing them at half the size changes no feed."""
    return values.astype(np.float16).astype(np.float32)


def largest(values: Floats | Ints, count: int) -> Ints:
    """Positions of the `count` largest values, in no order."""
    if count >= len(values):
        return np.arange(len(values))
    return np.argpartition(-values, count)[:count]


def totals(groups: Ints, weights: Floats | Mask | None, size: int) -> Floats:
    """The float64 sum of the weights (or the count) in each of `size` groups."""
    return np.bincount(groups, weights, size).astype(np.float64, copy=False)


def stable_order(keys: Ints) -> Ints:
    """A stable argsort of non-negative keys. Sorting plain integers is several times quicker than NumPy's."""
    size = max(len(keys), 1)
    return np.sort(keys.astype(np.int64) * size + np.arange(len(keys))) % size


def run_starts(values: Ints) -> Mask:
    """Where each run of equal values begins."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts
