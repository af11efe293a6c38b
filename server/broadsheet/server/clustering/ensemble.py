"""Fit the members, drop those that fail, and merge the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .geometry import Floats, Ints
from .hellinger import Consensus, consensus
from .judging import agreement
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


def vote(member: Member, vectors: Floats, voters: int) -> Vote:
    """Fit one member on its own draw of the rows, and label the first `voters` of them.

    Whatever goes wrong in the member is reported, not raised.
    """
    random = np.random.default_rng(member.seed)
    fitting = vectors[random.permutation(len(vectors))[: member.rows]]
    member = replace(member, clusters=min(member.clusters, len(fitting)))
    try:
        table = member.method(fitting, vectors[:voters], member.clusters, random)
        if len(table) != len(vectors[:voters]) or not np.isfinite(table).all():
            raise ValueError("it did not give every reader a finite membership")
    except Exception as error:
        return Vote(member, None, f"{type(error).__name__}: {error}"[:200])
    return Vote(member, table)


def unanimous(votes: Sequence[Vote]) -> bool:
    """Whether all the members worked and gave nearly the same labels."""
    return not any(each.error for each in votes) and all(
        agreement(votes[0].labels, each.labels) > 0.98 for each in votes[1:]
    )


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
            None if each.error else agreement(each.labels, merged.labels),
            each.error,
        )
        for each in votes
    ]
    return merged, reports
