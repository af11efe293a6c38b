"""What is held about a reader, and copies of all that is held."""

from dataclasses import dataclass
from datetime import datetime

from broadsheet.model.records import Event, Reader
from broadsheet.model.results import Placement

__all__ = ["Backup", "Dossier"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Dossier:
    """All that is held about one reader."""

    id: str
    opted_out: bool
    #: What they declared, and their present vector; None if nothing is stored.
    reader: Reader | None
    placement: Placement
    #: The undated ones, then by time.
    events: list[Event]


@dataclass(frozen=True, slots=True, kw_only=True)
class Backup:
    """A copy of the database that was read back and found equal, table by table."""

    #: Its path, on the machine that made it.
    file: str
    time: datetime
    #: In bytes.
    size: int
    #: Each table's count of rows.
    tables: dict[str, int]
