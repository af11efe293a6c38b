"""The two steps of every import: check all rows, then commit them in chunks."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from tempfile import TemporaryFile
from typing import Any, Self, TypeAlias

from broadsheet.model import Article, Event
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.report import PROBLEMS, SAMPLE, Report
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.spool import Record, Spool
from broadsheet.server.importing.table import Place, Row
from broadsheet.server.importing.values import plain
from broadsheet.server.newsroom import checks
from broadsheet.server.newsroom.writing.intake import Intake
from broadsheet.server.progress import Progress
from broadsheet.storage import Database, imports, opt_outs, site

#: Makes a row's records from its position, counted from 0, and its cells.
Maker: TypeAlias = Callable[[int, Sequence[Any]], Sequence[Record]]


class Load:
    """One file on its way into the database, filling in `report` as it goes. Use it in a `with` block."""

    def __init__(self, database: Database, source: Source, options: Options, report: Report) -> None:
        self._source, self._options, self.report = source, options, report
        self._intake = Intake(database)
        self._space = self._intake.space()

    def __enter__(self) -> Self:
        self._file = TemporaryFile()
        self._spool = Spool(self._file, self.report.what)
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def check(self, rows: Iterable[Row], make: Maker, columns: Mapping[str, str], progress: Progress) -> int:
        """Counts the rows. Raises InvalidArgument at the first bad one, unless those are to be skipped.

        `columns` names each field's column, for messages.
        """
        report, stage, count = self.report, f"checking {self.report.what}", 0
        keep = self._sample if self._options.dry_run else self._spool.add
        check: Callable[[Any], None] = checks.event if report.what == "events" else self._check_with_vector
        for count, (place, cells) in enumerate(rows, 1):
            try:
                if isinstance(cells, InvalidArgument):
                    raise cells
                records = make(count - 1, cells)
                for record in records:
                    check(record)
            except InvalidArgument as error:
                self._refuse(place, columns, error)
                continue
            for record in records:
                keep(record)
            report.read += len(records)
            if count % 2000 == 0:
                progress(stage, report.read, None)
        if report.skipped and not report.read:
            raise InvalidArgument(f"{report.problems[0]}; no row is good")
        progress(stage, report.read, report.read)
        return count

    def store(self, progress: Progress) -> None:
        """Commits what passed `check`, unless this is a dry run."""
        if self._options.dry_run:
            return
        with self._intake.database.read() as transaction:
            began = site.get(transaction).version
        done = 0
        for chunk in self._spool:
            if self.report.what == "events":
                self._record(chunk)
            else:
                self._put(chunk, began)
            done += len(chunk)
            progress(f"storing {self.report.what}", done, self.report.read)

    def _record(self, events: Sequence[Event]) -> None:
        report = self.report
        with self._intake.database.read() as transaction:
            out = opt_outs.among(transaction, (event.reader for event in events))
            known = imports.versions(transaction, "articles", list({event.article for event in events}))
        allowed = [event for event in events if event.reader not in out]
        added = self._intake.record(allowed)
        report.added += added
        report.repeated += len(allowed) - added
        report.opted_out += len(events) - len(allowed)
        if waiting := sum(event.article not in known for event in allowed):
            report.notes["an event counts only once an article with its id is stored, and none is yet"] += (
                waiting
            )

    def _put(self, records: Sequence[Any], began: int) -> None:
        """A stored record that is newer than `began` is taken to be from this file."""
        report = self.report
        with self._intake.database.read() as transaction:
            ids = [record.id for record in records]
            out = opt_outs.among(transaction, ids) if report.what == "readers" else set()
            allowed = [id for id in ids if id not in out]
            stored = imports.versions(transaction, report.what, allowed)
        (self._intake.put_articles if report.what == "articles" else self._intake.put_readers)(records)
        added, replaced = len(set(allowed)) - len(stored), sum(each <= began for each in stored.values())
        report.added += added
        report.replaced += replaced
        report.repeated += len(allowed) - added - replaced
        report.opted_out += len(ids) - len(allowed)

    def _check_with_vector(self, record: Any) -> None:
        if isinstance(record, Article):
            checks.article(record)
            if (file := self._options.vectors) and record.vector is None:
                raise InvalidArgument(f"id: {checks.quoted(record.id)} has no vector in {file}")
        else:
            checks.reader(record)
            if record.vector is None:
                return
        space = self._space.decided_by(record.vector)
        space.check(record)
        self._space = space  # only a good record settles where vectors come from

    def _refuse(self, place: Place, columns: Mapping[str, str], error: InvalidArgument) -> None:
        field, _, cause = str(error).partition(": ")
        if field in columns:
            located = self._source.error(cause, place, checks.quoted(columns[field]))
        else:
            located = self._source.error(str(error), place)
        if isinstance(error, Unsettled):
            raise located from None
        if not self._options.skip_bad:
            raise InvalidArgument(f"{located} (--skip-bad leaves such rows out)") from None
        self.report.skipped += 1
        if len(self.report.problems) < PROBLEMS:
            self.report.problems.append(str(located))

    def _sample(self, record: Record) -> None:
        if len(self.report.sample) < SAMPLE:
            fields = asdict(record)
            if not isinstance(record, Event) and record.vector is not None:
                fields["vector"] = f"{len(record.vector)} values"
            self.report.sample.append({name: plain(name, value) for name, value in fields.items() if value})
