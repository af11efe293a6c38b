"""What an import understood and did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

PROBLEMS, SAMPLE = 100, 3


@dataclass
class Report:
    file: str
    #: "articles", "readers" or "events".
    what: str
    format: str
    #: Each column of the file, with the field that it fills, or "metadata", "ignored" or "dropped".
    #: One that may hold half of a time is "part of published, or metadata", or the like.
    columns: dict[str, str] = field(default_factory=dict)
    #: Whether the file was only checked. The four counts after `read` are then 0.
    dry_run: bool = False
    #: The good records in the file. The next four counts add up to it.
    read: int = 0
    #: Those whose id was new.
    added: int = 0
    #: Articles and readers that took the place of one stored before this import.
    replaced: int = 0
    #: Articles and readers whose id came earlier in the file, of which the last stands; and events whose id
    #: came earlier or was stored, of which the first stands.
    repeated: int = 0
    #: Readers who have opted out, and their events. They are not stored.
    opted_out: int = 0
    #: The rows that are sound but give no record, such as drafts and ignored events. `notes` says why.
    left_out: int = 0
    #: Stored articles that the file withdraws, whose embargo it lifts, and of which it blanks a field.
    withdrawn: int = 0
    embargoes_lifted: int = 0
    blanked: int = 0
    #: The bad rows.
    skipped: int = 0
    #: Why rows were skipped, for the first `PROBLEMS` of them.
    problems: list[str] = field(default_factory=list)
    #: What was assumed or changed, with the number of times.
    notes: Counter[str] = field(default_factory=Counter)
    #: In a dry run, the first `SAMPLE` records as they would be stored.
    sample: list[dict[str, Any]] = field(default_factory=list)
