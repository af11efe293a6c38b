"""What the operator can say about a file. Each field is a flag of `broadsheet import`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from broadsheet.model.errors import InvalidArgument


@dataclass(frozen=True, kw_only=True)
class Options:
    #: A field's name to the column that holds it.
    map: Mapping[str, str] = field(default_factory=dict)
    #: Columns to leave out.
    drop: Sequence[str] = ()
    format: str | None = None
    encoding: str | None = None
    #: Whether quotation marks enclose cells in CSV and TSV.
    quotes: bool = True
    sheet: str | None = None
    #: The zone of times that have none: a name such as Asia/Ho_Chi_Minh, or an offset.
    timezone: str | None = None
    day_first: bool | None = None
    #: A `strptime` pattern, or the unit of numeric times.
    time_format: str | None = None
    keep_html: bool = False
    #: The kind of events that state none.
    kind: str = "click"
    vectors: Path | None = None
    vector_ids: Path | None = None
    dry_run: bool = False
    skip_bad: bool = False


class Unsettled(InvalidArgument):
    """A value that needs a flag. It stops even `--skip-bad`, which would lose good rows."""
