"""Vectors from a column, or from a .npy file beside the table."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import values
from broadsheet.server.importing.opening import opened
from broadsheet.server.importing.options import Unsettled


def from_cell(value: Any) -> NDArray[np.float64] | None:
    """A list, or numbers in optional brackets, parted by semicolons, commas or spaces.

    Only one of those parts them, so that a decimal comma cannot make two numbers of one.
    """
    if isinstance(value, str):
        numbers = value.strip().strip("[](){}").strip().rstrip(",;")
        value = numbers.split(next((mark for mark in ";," if mark in numbers), None)) or None
    if value is None:
        return None
    try:
        vector = np.array(value, np.float64)
    except (ValueError, TypeError, OverflowError):
        vector = None
    if vector is None or vector.ndim != 1:
        raise InvalidArgument("vector: is not a list of numbers, such as [0.5, -1.25]")
    return vector


class VectorFile:
    """An (n, d) array whose rows follow the table's, or else a list of n ids. It stays on disk."""

    def __init__(self, path: Path, ids: Path | None) -> None:
        self._path, self._table = path, _array(path)
        if self._table.ndim != 2 or self._table.dtype.kind not in "fiub":
            shape = f"{self._table.dtype} of shape {self._table.shape}"
            raise InvalidArgument(f"{path}: holds {shape}; it needs one row of numbers for each record")
        self._rows = None
        if ids:
            listed = _ids(ids)
            self._rows = {id: row for row, id in enumerate(listed)}
            if not len(listed) == len(self._rows) == len(self._table):
                raise InvalidArgument(
                    f"{ids}: needs one id for each of {len(self._table):,} vectors, "
                    f"but has {len(listed):,}, of which {len(self._rows):,} are distinct"
                )

    def get(self, position: int, id: str) -> NDArray[Any] | None:
        """The vector of the table's row at `position`, counted from 0."""
        row = position if self._rows is None else self._rows.get(id)
        if row is not None and row >= len(self._table):
            self.check_count(row + 1, "at least ")
        return None if row is None else np.array(self._table[row])

    def by_id(self) -> list[tuple[str, NDArray[Any]]]:
        """Each listed id with its vector, which is not read yet."""
        table = np.asarray(self._table)
        return [(id, table[row]) for id, row in (self._rows or {}).items()]

    def check_count(self, rows: int, bound: str = "") -> None:
        if self._rows is None and rows != len(self._table):
            raise Unsettled(
                f"{self._path} has {len(self._table):,} vectors for {bound}{rows:,} rows; "
                "say whose they are with --vector-ids"
            )


def _array(path: Path) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except OSError as error:
        raise InvalidArgument(f"{path}: cannot be read: {error.strerror}") from None
    except (ValueError, EOFError, SyntaxError):
        raise InvalidArgument(f"{path}: is not a whole .npy file of numbers or text") from None
    return array


def _ids(path: Path) -> list[str]:
    if path.suffix == ".npy":
        return [values.text(str(path), id) for id in _array(path).ravel().tolist()]
    with opened(str(path)) as source:
        return [id for line in source.lines() if (id := line.strip())]
