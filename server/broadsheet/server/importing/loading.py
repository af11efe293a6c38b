"""The two passes of every import: check all rows, then commit them in chunks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import islice
from typing import Any, TypeAlias

from broadsheet.model import Article, Event, Reader
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.report import Report
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.table import Place, Table
from broadsheet.server.importing.values import plain
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.intake import Intake
from broadsheet.server.progress import Progress
from broadsheet.storage import Database, site

Record: TypeAlias = Article | Reader | Event
#: Makes a row's records from its position, counted from 0, and its cells.
Maker: TypeAlias = Callable[[int, Sequence[Any]], Sequence[Record]]

#: Records to a commit, each of which holds the write lock for a fraction of a second.
CHUNK = {"articles": 1000, "readers": 2000, "events": 20_000}
#: A chunk ends early at this much text, so that long articles take no more memory than short ones.
CHUNK_CHARACTERS = 4_000_000
PROBLEMS, SAMPLE = 100, 3


class Load:
    """One table on its way into the database. `columns` names each field's column, for messages."""

    def __init__(
        self,
        database: Database,
        source: Source,
        table: Table,
        make: Maker,
        columns: Mapping[str, str],
        options: Options,
        report: Report,
    ) -> None:
        self._source, self._table, self._make, self._columns = source, table, make, columns
        self._options, self.report = options, report
        self._intake = Intake(database)
        self._space = self._intake.space()
        #: The rows that `check` saw. A log may grow meanwhile, and only these are stored.
        self.rows = 0

    def check(self, progress: Progress) -> None:
        """Stores nothing. Raises InvalidArgument at the first bad row, unless those are to be skipped."""
        report, stage = self.report, f"checking {self.report.what}"
        for place, records in self._checked(None):
            if isinstance(records, InvalidArgument):
                self._refuse(place, records)
            else:
                if self._options.dry_run and len(report.sample) < SAMPLE:
                    report.sample += map(_shown, records[: SAMPLE - len(report.sample)])
                report.read += len(records)
            self.rows += 1
            if self.rows % 2000 == 0:
                progress(stage, report.read, None)
        progress(stage, report.read, report.read)
        if report.skipped and not report.read:
            raise InvalidArgument(f"{report.problems[0]}; no row is good")

    def store(self, progress: Progress) -> None:
        """For a table that passed `check`."""
        report, intake = self.report, self._intake
        notes, done, added = report.notes.copy(), 0, 0
        before = self._count()
        for chunk in self._chunks():
            if report.what == "events":
                added += intake.record(chunk)
            else:
                (intake.put_articles if report.what == "articles" else intake.put_readers)(chunk)
            done += len(chunk)
            progress(f"storing {report.what}", done, report.read)
        report.added = added + max(self._count() - before, 0)
        report.notes = notes  # the second pass counted them all again

    def _count(self) -> int:
        """A put does not say whether it replaced a record, so articles and readers are counted."""
        if self.report.what == "events":
            return 0
        with self._intake.database.read() as transaction:
            return site.count(transaction, self.report.what)

    def _chunks(self) -> Iterator[list[Any]]:
        chunk: list[Record] = []
        size, characters = CHUNK[self.report.what], 0
        # The intake checks each chunk, so checking here serves only to find the rows to skip.
        for _, records in self._checked(self.rows, check=self.report.skipped > 0):
            for record in () if isinstance(records, InvalidArgument) else records:
                chunk.append(record)
                if isinstance(record, Article):
                    characters += len(record.body) + len(record.teaser)
                if len(chunk) == size or characters > CHUNK_CHARACTERS:
                    yield chunk
                    chunk, characters = [], 0
        if chunk:
            yield chunk

    def _checked(
        self, limit: int | None, check: bool = True
    ) -> Iterator[tuple[Place, Sequence[Record] | InvalidArgument]]:
        for position, (place, cells) in enumerate(islice(self._table.rows(), limit)):
            if isinstance(cells, InvalidArgument):
                yield place, cells
                continue
            try:
                records = self._make(position, cells)
                for record in records if check else ():
                    self._check(record)
            except InvalidArgument as error:
                yield place, error
            else:
                yield place, records

    def _check(self, record: Record) -> None:
        if isinstance(record, Event):
            checks.event(record)
            return
        if isinstance(record, Article):
            checks.article(record)
            if self._options.vectors and record.vector is None:
                raise InvalidArgument(
                    f"id: {checks.quoted(record.id)} has no vector in {self._options.vectors}"
                )
        else:
            checks.reader(record)
            if record.vector is None:
                return
        space = self._space.decided_by(record.vector)
        space.check(record)
        self._space = space  # only a good record settles where vectors come from

    def _refuse(self, place: Place, error: InvalidArgument) -> None:
        field, _, cause = str(error).partition(": ")
        if field in self._columns:
            located = self._source.error(cause, place, checks.quoted(self._columns[field]))
        else:
            located = self._source.error(str(error), place)
        if isinstance(error, Unsettled) or not self._options.skip_bad:
            raise located
        self.report.skipped += 1
        if len(self.report.problems) < PROBLEMS:
            self.report.problems.append(str(located))


def _shown(record: Record) -> dict[str, Any]:
    """The fields that hold something, as JSON can."""
    fields = asdict(record)
    if (vector := fields.pop("vector", None)) is not None:
        fields["vector"] = f"{len(vector)} values"
    return {name: plain(name, value) for name, value in fields.items() if value}
