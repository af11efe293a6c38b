"""The consensus of several clusterings, by Hellinger distance.

Member m is a table C of readers by clusters whose rows sum to 1. The consensus is the table p, with a
matching σ of each member's columns to its own, that minimises the mean of ‖√pᵢ − √σ(Cᵢ)‖². Both rows
have length 1, so that is 2 − 2 √pᵢ·√σ(Cᵢ), and each half has an exact best answer given the other.
Only square roots are kept, in a sparse table: a hard member has one number a reader.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from broadsheet.model.errors import InvalidArgument

from .geometry import Floats, Ints
from .roots import Roots, roots_of

_CHUNK = 4096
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

    search = _Search(Roots(roots), shares, width)
    del roots  # The search has its own copy.
    descents = map(search.descend, search.starts(starts, np.random.default_rng(seed)))
    targets, objective = min(descents, key=lambda descent: descent[1][-1])
    centre = search.centre(targets)
    memberships = np.square(centre, out=centre)
    return Consensus(_numbered(memberships), memberships, objective)


def align(overlaps: Floats, rows: int) -> tuple[Ints, float]:
    """The best one-to-one matching for √Cᵀ√p, and the mean squared Hellinger distance under it.

    It gives each column of C its column of p, or −1. Leaving columns of the wider table unmatched is the same
    as padding the narrower with zeros.
    """
    own, shared = linear_sum_assignment(overlaps, maximize=True)
    targets = np.full(len(overlaps), -1)
    targets[own] = shared
    return targets, max(0.0, 2 - 2 * float(overlaps[own, shared].sum()) / rows)


class _Search:
    """The search for the best matching, which gives a column of √p to each column of `roots`."""

    def __init__(self, roots: Roots, shares: Floats, width: int) -> None:
        self._roots, self._shares, self._width = roots, shares, width
        self._column_shares = np.repeat(shares, [span.stop - span.start for span in roots.spans])

    def starts(self, count: int, random: np.random.Generator) -> Iterator[Ints]:
        """Matchings to single members, drawn as k-means++ draws: by distance to the nearest one drawn."""
        gaps, odds = np.full(len(self._shares), np.inf), self._shares
        for _ in range(count):
            origin = int(random.choice(len(odds), p=odds / odds.sum()))
            span, targets = self._roots.spans[origin], np.full(len(self._column_shares), -1)
            largest = np.sort(np.argsort(-self._roots.sizes[span], kind="stable")[: self._width])
            targets[span][largest] = np.arange(len(largest))
            targets, distances = self._step(targets)
            yield targets
            gaps = np.minimum(gaps, distances)
            gaps[origin] = 0
            odds = self._shares * np.where(gaps > _TOLERANCE, gaps, 0)
            if not odds.any():
                return

    def descend(self, targets: Ints) -> tuple[Ints, list[float]]:
        """Alternates the two exact steps until nothing is gained. Returns the matching and the trace."""
        best, objective = targets, list[float]()
        while len(objective) < _STEPS:
            better, distances = self._step(targets)
            value = float(self._shares @ distances)
            if objective and value > objective[-1] - _TOLERANCE:
                break
            best, targets = targets, better
            objective.append(value)
            if np.array_equal(best, targets):
                break
        return best, objective

    def centre(self, targets: Ints) -> Floats:
        """√p for a matching, (N, K). The search itself never holds it."""
        centre = np.empty((self._roots.rows, self._width))
        self._roots.average(targets, self._column_shares, centre)
        return centre

    def _step(self, targets: Ints) -> tuple[Ints, Floats]:
        """The best matching to the best √p for this one, and each member's distance from that √p."""
        overlaps = self._roots.average(targets, self._column_shares, np.empty((1, self._width)))
        matchings, distances = zip(
            *(align(overlaps[span], self._roots.rows) for span in self._roots.spans), strict=True
        )
        return np.concatenate(matchings), np.array(distances)


def _numbered(memberships: Floats) -> Ints:
    """Puts the columns in the order in which they first win a row, and gives each row's winner."""
    winners = memberships.argmax(axis=1)
    first = np.full(memberships.shape[1], len(winners))
    np.minimum.at(first, winners, np.arange(len(winners)))
    order = np.argsort(first, kind="stable")
    labels: Ints = np.argsort(order)[winners]
    for at in range(0, len(labels), _CHUNK):
        memberships[at : at + _CHUNK] = memberships[at : at + _CHUNK, order]
    # Of two tied columns, the winner may now be the later.
    tied = np.flatnonzero(memberships.argmax(axis=1) != labels)
    memberships[tied, labels[tied]] = np.nextafter(memberships[tied, labels[tied]], 1)
    return labels
