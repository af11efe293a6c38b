"""A file's bad rows, and the advice that is safe to give about them."""

import shlex
from collections import Counter
from collections.abc import Mapping

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.kinds import UnknownKind
from broadsheet.server.importing.options import Unsettled
from broadsheet.server.importing.report import PROBLEMS, Report
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.table import Place
from broadsheet.server.newsroom.checks import quoted

#: Once this many rows are bad, and most, the rest of the file cannot make it worth reading.
_HOPELESS = 100_000
_COUNTED_NAMES, _LISTED_NAMES = 1000, 20


class Faults:
    """Unless they are to be skipped, the first refuses the file. The rest are counted, to word the advice."""

    def __init__(
        self,
        source: Source,
        report: Report,
        columns: Mapping[str, str],
        rivals: Mapping[str, str],
        skip: bool,
    ) -> None:
        """By field, `columns` names its column, and `rivals` another that may be the right one."""
        self._source, self._report, self._skip = source, report, skip
        self._columns, self._rivals = columns, rivals
        self._count, self._rival = 0, ""
        self._problems: list[str] = []
        self._unknown: Counter[str] = Counter()

    @property
    def refused(self) -> InvalidArgument | None:
        """The first bad row, with no advice, if it refuses the file."""
        return InvalidArgument(self._problems[0]) if self._problems and not self._skip else None

    def add(self, place: Place, error: InvalidArgument) -> None:
        """Raises one that no row can be skipped for."""
        field, _, cause = str(error).partition(": ")
        self._count += 1
        if isinstance(error, UnknownKind):
            if error.word in self._unknown or len(self._unknown) < _COUNTED_NAMES:
                self._unknown[error.word] += 1
        elif field in self._rivals:
            self._rival = field
        if isinstance(error, Unsettled) or len(self._problems) < PROBLEMS:
            column = quoted(self._columns[field]) if field in self._columns else ""
            located = self._source.error(cause if column else str(error), place, column)
            if isinstance(error, Unsettled):
                raise located
            self._problems.append(str(located))

    def is_hopeless(self, rows: int) -> bool:
        return not self._skip and self._count > max(_HOPELESS, rows // 2)

    def conclude(self, rows: int) -> None:
        """Refuses the file or fills in the report, once `rows` have been read."""
        if self.refused:
            raise InvalidArgument(f"{self._problems[0]}{self._advice(rows)}")
        if self._count and not self._report.read and not self._report.left_out:
            raise InvalidArgument(
                f"{self._problems[0]}; no row is good{self._unknown and self._advice(rows) or ''}"
            )
        self._report.skipped, self._report.problems = self._count, self._problems
        for word, count in self._unknown.most_common(_LISTED_NAMES):
            self._report.notes[f"the event name {quoted(word)} is unknown; see --kinds"] = count

    def _advice(self, rows: int) -> str:
        if self._unknown:
            counts = [
                f"{quoted(word)} ({count:,})" for word, count in self._unknown.most_common(_LISTED_NAMES)
            ]
            more = ", ..." if len(self._unknown) > _LISTED_NAMES else ""
            return (
                f". Unknown names in {rows:,} rows: {', '.join(counts)}{more}. "
                "Say what each means with --kinds NAME=KIND, or --kinds NAME=ignore"
            )
        share = f"{self._count:,} of {rows:,} rows read {'is' if self._count == 1 else 'are'} bad"
        if field := self._rival:
            flag = shlex.quote(f"{field}={self._rivals[field]}")
            return f" ({share}; if {quoted(self._rivals[field])} is the right column, use --map {flag})"
        return f" ({share})" if 2 * self._count >= rows else " (--skip-bad leaves such rows out)"
