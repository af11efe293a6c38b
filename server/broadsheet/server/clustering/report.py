"""What a run gives back."""

from dataclasses import dataclass, field
from typing import Literal

from .clusters import Clusters


@dataclass(frozen=True)
class MemberReport:
    """One clustering of the ensemble."""

    name: str
    clusters: int
    agreement: float | None
    """Its adjusted Rand index against the consensus; None if it failed."""
    error: str | None = None
    """Why it was dropped."""


@dataclass(frozen=True)
class Change:
    """Something that happened to clusters between two runs, by their ids."""

    kind: Literal["birth", "death", "split", "merge"]
    before: list[int]
    after: list[int]


@dataclass
class Report:
    """One run in figures. `dataclasses.asdict` makes it ready for JSON: what is unknown is None."""

    readers: int = 0
    """Everybody, outliers included."""
    outliers: int = 0
    sizes: list[int] = field(default_factory=list)
    """Readers in each cluster, in the order of `Clusters.ids`, without outliers."""
    members: list[MemberReport] = field(default_factory=list)
    objective: list[float] = field(default_factory=list)
    """The consensus's mean squared Hellinger distance to the members, from 0 to 2, after each step."""
    silhouette: float | None = None
    """Of the clusters as served, on a sample. None with fewer than two clusters."""
    moved: float | None = None
    """The share of present readers to whom the previous clusters give another id. None on a first run."""
    changes: list[Change] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    """By stage, in the order that they ran."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """New clusters, their report, and any reason not to publish them."""

    clusters: Clusters
    report: Report
    regression: str | None = None
    """A sentence, if these clusters fit the present readers much worse than the previous ones do."""
