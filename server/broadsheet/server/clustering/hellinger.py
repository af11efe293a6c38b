"""The consensus of several clusterings, by Hellinger distance.

Member m is a table C of readers by clusters whose rows sum to 1. The consensus is the table p, with a
matching σ of each member's columns to its own, that minimises the mean of ‖√pᵢ − √σ(Cᵢ)‖². Both rows
have length 1, so that is 2 − 2 √pᵢ·√σ(Cᵢ), and each half has an exact best answer given the other.
Only square roots are kept, and those of a hard member are sparse: one number a reader.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array, issparse

from broadsheet.model.errors import InvalidArgument

from .geometry import Floats, Ints, squares, unit

Roots = Any
"""√C: a sparse (N, K) array for a hard member, a dense one for a soft member."""
Matching = tuple[Ints, Ints]
"""Columns of a member, and the columns of the consensus that they go to."""

_STEPS = 100
_TOLERANCE = 1e-7
_MOST_CLUSTERS = 2048  # Beyond this a member is nearly a label a reader, and the table nearly N×N.


@dataclass(frozen=True, eq=False)
class Consensus:
    """The clustering nearest to all the members."""

    labels: Ints
    """int64 (N,): each reader's likeliest cluster, numbered from 0 in order of first appearance."""
    memberships: Floats
    """float64 (N, K), rows summing to 1. Columns that are nobody's likeliest come last."""
    objective: list[float]
    """The mean squared Hellinger distance, from 0 to 2, after each step of the best start."""


def consensus(
    members: Iterable[Any],
    seed: int = 0,
    *,
    clusters: int | None = None,
    weights: Sequence[float] | None = None,
    starts: int = 4,
) -> Consensus:
    """Merge clusterings of the same N readers.

    Args:
        members: each is N hashable labels, or an (N, K) table of non-negative memberships whose rows
            are scaled to sum to 1. K may differ. How a member names or orders its clusters is ignored.
        seed: picks the starts. The same members and seed give the same result.
        clusters: the most clusters in the result; by default, those of the member with the most.
        weights: how much each member counts; by default, equally.
        starts: how many members to start from. The start with the lowest objective is kept.
    """
    roots = [roots_of(member, f"member {at}") for at, member in enumerate(members)]
    if not roots:
        raise InvalidArgument("a consensus needs at least one member")
    lengths = sorted({root.shape[0] for root in roots})
    if len(lengths) > 1:
        raise InvalidArgument(f"members differ in their number of readers: {lengths[0]} and {lengths[-1]}")
    for name, value, least in (("clusters", clusters, 1), ("starts", starts, 1), ("seed", seed, 0)):
        if value is not None and value < least:
            raise InvalidArgument(f"{name} must be at least {least}, not {value}")
    shares = np.ones(len(roots)) if weights is None else np.asarray(weights, float)
    if shares.shape != (len(roots),) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
        raise InvalidArgument("weights must be one non-negative number for each member, and not all zero")
    if not lengths[0]:
        return Consensus(np.empty(0, np.int64), np.empty((0, 0)), [])
    roots, shares = [roots[at] for at in np.flatnonzero(shares)], shares[shares > 0] / shares.sum()
    widest = max(root.shape[1] for root in roots)
    width = min(clusters or widest, widest)
    if width > _MOST_CLUSTERS:
        raise InvalidArgument(f"a member has {widest} clusters; set clusters to {_MOST_CLUSTERS} or fewer")

    origins = _spread_starts(roots, shares, starts, np.random.default_rng(seed))
    descents = (_descend(roots, shares, roots[origin], width) for origin in origins)
    centre, objective = min(descents, key=lambda descent: descent[1][-1])

    memberships = np.square(centre, out=centre)
    winners = memberships.argmax(axis=1)
    first = np.full(width, len(winners))
    np.minimum.at(first, winners, np.arange(len(winners)))
    # Reordering cannot change a winner: of two tied columns, the earlier winner is also the earlier seen.
    order = np.argsort(first, kind="stable")
    labels = np.argsort(order)[winners]
    memberships = memberships[:, order]
    tied = np.flatnonzero(memberships.argmax(axis=1) != labels)
    memberships[tied, labels[tied]] = np.nextafter(memberships[tied, labels[tied]], 1)
    return Consensus(labels, memberships, objective)


def roots_of(member: Any, name: str = "member") -> Roots:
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
    return np.sqrt(table, out=table)


def _hard_roots(labels: list[Any], name: str) -> Roots:
    try:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    except TypeError as error:
        raise InvalidArgument(f"{name} has a label that is not hashable") from error
    if any(label != label for label in numbers):
        raise InvalidArgument(f"{name} has NaN for a label")
    rows = len(labels)
    columns = np.fromiter(map(numbers.__getitem__, labels), np.int64, rows)
    return csr_array((np.ones(rows), columns, np.arange(rows + 1)), shape=(rows, len(numbers)))


def align(member: Roots, centre: Roots) -> tuple[Matching, float]:
    """The best one-to-one matching of columns, and the mean squared Hellinger distance under it.

    Leaving columns of the wider table unmatched is the same as padding the narrower with zeros.
    """
    table = _dense(member.T @ centre)
    matching = linear_sum_assignment(table, maximize=True)
    return matching, max(0.0, 2 - 2 * float(table[matching].sum()) / member.shape[0])


def _dense(table: Roots) -> Floats:
    result: Floats = table.toarray() if issparse(table) else table
    return result


def _spread_starts(roots: list[Roots], shares: Floats, starts: int, random: np.random.Generator) -> list[int]:
    """Members drawn as k-means++ draws centres: by squared distance to the nearest one already drawn."""
    chosen = [int(random.choice(len(roots), p=shares))]
    gaps = np.full(len(roots), np.inf)
    while len(chosen) < starts:
        gaps = np.minimum(gaps, [align(root, roots[chosen[-1]])[1] for root in roots])
        gaps[chosen] = 0
        odds = shares * np.where(gaps > _TOLERANCE, gaps, 0)
        if not odds.any():
            break
        chosen.append(int(random.choice(len(roots), p=odds / odds.sum())))
    return chosen


def _descend(roots: list[Roots], shares: Floats, origin: Roots, width: int) -> tuple[Floats, list[float]]:
    """Alternate the two exact steps from one member until nothing is gained. Returns √p and the trace."""
    largest = np.sort(np.argsort(-(origin * origin).sum(axis=0), kind="stable")[:width])
    centre = np.zeros((origin.shape[0], width))
    centre[:, : len(largest)] = _dense(origin[:, largest])
    matchings = [align(root, centre)[0] for root in roots]
    objective: list[float] = []
    while len(objective) < _STEPS:
        candidate = _mean(roots, shares, matchings, width)
        aligned = [align(root, candidate) for root in roots]
        value = float(shares @ [distance for _, distance in aligned])
        if objective and value > objective[-1] - _TOLERANCE:
            break
        centre, matchings = candidate, [matching for matching, _ in aligned]
        objective.append(value)
    return centre, objective


def _mean(roots: list[Roots], shares: Floats, matchings: list[Matching], width: int) -> Floats:
    """The best √p for these matchings: the mean of the aligned roots, scaled to length 1."""
    total = np.zeros((roots[0].shape[0], width))
    for root, share, (own, shared) in zip(roots, shares, matchings, strict=True):
        if issparse(root):
            target = np.full(root.shape[1], -1)
            target[own] = shared
            columns = target[root.indices]
            rows = np.flatnonzero(columns >= 0)
            total[rows, columns[rows]] += share
        else:
            moves = np.zeros((root.shape[1], width))
            moves[own, shared] = share
            total += root @ moves
    # With fewer clusters than the members have, a reader may be in no matched column. Any row is then
    # as good for the objective, so they go where those who share their clusters went.
    lost = squares(total) < 1e-40
    if lost.any():
        total[lost] = sum(root[lost] @ (root.T @ total) for root in roots) + 1e-12 * total.sum(axis=0)
    return unit(total)
