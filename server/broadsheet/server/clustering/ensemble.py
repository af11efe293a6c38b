"""Fit the members, drop those that fail, and merge the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .geometry import Floats, Ints
from .hellinger import Consensus, consensus
from .machines import Machines, quietly
from .members import Member
from .report import MemberReport


@dataclass(frozen=True, eq=False)
class Vote:
    """What one member made of the rows: labels or memberships, or else why it failed."""

    member: Member
    table: Ints | Floats | None
    error: str | None = None

    @property
    def labels(self) -> Ints:
        """The hard labels of a member that did not fail."""
        assert self.table is not None
        return np.asarray(self.table if self.table.ndim == 1 else self.table.argmax(axis=1), np.int64)


def vote(member: Member, vectors: Floats) -> Vote:
    """Fit one member. Whatever goes wrong in it is reported, not raised."""
    try:
        with quietly():
            table = member.method(vectors, member.clusters, np.random.default_rng(member.seed))
        if len(table) != len(vectors) or not np.isfinite(table).all():
            raise ValueError("it did not give every reader a finite membership")
    except Exception as error:
        return Vote(member, None, f"{type(error).__name__}: {error}"[:200])
    return Vote(member, table)


def poll(members: Sequence[Member], vectors: Floats, machines: Machines) -> list[Vote]:
    """Every member's vote, in order."""
    feasible = [replace(member, clusters=min(member.clusters, len(vectors))) for member in members]
    return machines.map(vote, feasible, vectors)


def merge(
    votes: Sequence[Vote], count: int, seed: int, weights: Sequence[float] | None = None
) -> tuple[Consensus, list[MemberReport]]:
    """The consensus of the members that did not fail (`weights` are theirs), and a report on all."""
    tables = [each.table for each in votes if each.table is not None]
    if not tables:
        raise RuntimeError(f"every member of the ensemble failed, the first with {votes[0].error}")
    merged = consensus(tables, seed, clusters=count, weights=weights)
    reports = [
        MemberReport(
            each.member.name,
            each.member.clusters,
            None if each.error else float(adjusted_rand_score(each.labels, merged.labels)),
            each.error,
        )
        for each in votes
    ]
    return merged, reports
