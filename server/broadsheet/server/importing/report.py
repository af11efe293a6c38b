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
    columns: dict[str, str] = field(default_factory=dict)
    #: The good records in the file, repeats included.
    read: int = 0
    #: Those that were not stored before. None in a dry run.
    added: int | None = None
    skipped: int = 0
    #: Why rows were skipped, for the first `PROBLEMS` of them.
    problems: list[str] = field(default_factory=list)
    #: What was assumed or changed, with the number of times.
    notes: Counter[str] = field(default_factory=Counter)
    #: In a dry run, the first `SAMPLE` records as they would be stored.
    sample: list[dict[str, Any]] = field(default_factory=list)
