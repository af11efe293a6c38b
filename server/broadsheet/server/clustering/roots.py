"""The members of a consensus as one sparse table of square roots, and the pass that averages them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, issparse

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.jit import inlined, kernel_without_gil

from .geometry import Floats, Ints, Mask


class Roots:
    """√C of every member, side by side: N rows, and a column for each cluster of each member."""

    def __init__(self, members: list[csr_array]) -> None:
        table, ends = hstack(members, format="csr"), np.cumsum([member.shape[1] for member in members])
        self._entries = table.indptr, table.indices, table.data
        self.rows = table.shape[0]
        self.spans = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
        """Each member's columns."""
        self.sizes = np.concatenate([(member * member).sum(axis=0) for member in members])
        """The readers in each column."""

    def average(self, targets: Ints, shares: Floats, centre: Floats) -> Floats:
        """Makes √p: each column adds its share to its target (none, if that is −1), and rows get length 1.

        √p is written to `centre`, (N, K), unless that has only one row, which then serves as scratch. Returns
        √Cᵀ√p, (columns, K).
        """
        overlaps, lost = np.zeros((len(targets), centre.shape[1])), np.zeros(self.rows, bool)
        _average(self._entries, targets, shares, centre, overlaps, lost)
        if lost.any():
            # With fewer clusters than the members have, a reader may be in no matched column. Any row is then
            # as good for the objective, so they go where those who share their clusters went.
            guide = overlaps + 1e-12 * overlaps.sum(axis=0)
            _follow(self._entries, np.flatnonzero(lost), guide, centre, overlaps)
        return overlaps


def roots_of(member: Any, name: str = "member") -> csr_array:
    """√C, with columns in an order that depends only on who is in them."""
    if isinstance(member, str | bytes) or not (issparse(member) or isinstance(member, Iterable)):
        raise InvalidArgument(f"{name} must be a sequence of labels or a table of memberships")
    if issparse(member):
        member = member.toarray()
    if not hasattr(member, "ndim"):
        member = list(member)
        # Not left to NumPy, which would make 1 and "1" one label, and tuple labels a table.
        if not (member and isinstance(member[0], list | np.ndarray)):
            return _hard_roots(member, name)
    try:
        table = np.asarray(member, None if getattr(member, "ndim", 2) == 1 else np.float64)
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"{name} is not a table of numbers") from error
    if table.ndim == 1:
        return _hard_roots(table.tolist(), name)
    if table.ndim != 2:
        raise InvalidArgument(f"{name} must have 1 or 2 dimensions, not {table.ndim}")
    if not np.isfinite(table).all() or (table < 0).any() or not table.any(axis=1).all():
        raise InvalidArgument(f"{name} must have finite, non-negative memberships, and some in every row")
    # Non-negative floats sort as their big-endian bytes do.
    used = np.flatnonzero(table.any(axis=0)).tolist()
    used.sort(key=lambda column: np.abs(table[:, column]).astype(">f8").tobytes(), reverse=True)
    table = np.ascontiguousarray(table[:, used])
    table /= table.sum(axis=1, keepdims=True)
    return csr_array(np.sqrt(table, out=table))


def _hard_roots(labels: list[Any], name: str) -> csr_array:
    try:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    except TypeError as error:
        raise InvalidArgument(f"{name} has a label that is not hashable") from error
    if any(label != label for label in numbers):
        raise InvalidArgument(f"{name} has NaN for a label")
    rows = len(labels)
    columns = np.fromiter(map(numbers.__getitem__, labels), np.int32, rows)
    return csr_array(
        (np.ones(rows), columns, np.arange(rows + 1, dtype=np.int32)), shape=(rows, len(numbers))
    )


Entries = tuple[Ints, Ints, Floats]
"""A sparse table: where each row's entries start, their columns and their values."""


@kernel_without_gil
def _average(
    entries: Entries, targets: Ints, shares: Floats, centre: Floats, overlaps: Floats, lost: Mask
) -> None:
    starts, columns, values = entries
    for row in range(len(lost)):
        total = centre[min(row, len(centre) - 1)]
        for k in range(len(total)):
            total[k] = 0
        for at in range(starts[row], starts[row + 1]):
            if targets[columns[at]] >= 0:
                total[targets[columns[at]]] += shares[columns[at]] * values[at]
        lost[row] = not _scale_and_count(entries, row, total, overlaps)


@kernel_without_gil
def _follow(entries: Entries, rows: Ints, guide: Floats, centre: Floats, overlaps: Floats) -> None:
    starts, columns, values = entries
    for row in rows:
        total = centre[min(row, len(centre) - 1)]
        for k in range(len(total)):
            total[k] = 0
            for at in range(starts[row], starts[row + 1]):
                total[k] += values[at] * guide[columns[at], k]
        _scale_and_count(entries, row, total, overlaps)


@inlined
def _scale_and_count(entries: Entries, row: int, total: Floats, overlaps: Floats) -> bool:
    """Scales one row of √p to length 1 and adds it to `overlaps`. False if it has no length."""
    starts, columns, values = entries
    square = 0.0
    for k in range(len(total)):
        square += total[k] * total[k]
    if square < 1e-40:
        return False
    scale = 1 / np.sqrt(square)
    for k in range(len(total)):
        total[k] *= scale
    for at in range(starts[row], starts[row + 1]):
        sums, value = overlaps[columns[at]], values[at]
        for k in range(len(total)):
            sums[k] += value * total[k]
    return True
