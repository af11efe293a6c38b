"""Importing one file of articles, readers or events."""

from collections.abc import Iterator
from dataclasses import replace
from os import PathLike

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.exporting.columns import unguarded
from broadsheet.server.importing import dating, formats, nesting
from broadsheet.server.importing.columns import NAMES, Layout, Matcher
from broadsheet.server.importing.events import Events
from broadsheet.server.importing.loading import Load, Maker
from broadsheet.server.importing.opening import opened
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.records import Records
from broadsheet.server.importing.report import Report
from broadsheet.server.importing.table import Row
from broadsheet.server.importing.vectors import VectorFile
from broadsheet.server.newsroom import checks
from broadsheet.server.progress import Progress, quiet
from broadsheet.storage import Database


def import_file(
    database: Database,
    what: str,
    location: str | PathLike[str],
    options: Options | None = None,
    progress: Progress = quiet,
) -> Report:
    """Imports "articles", "readers" or "events" from a path, a URL, or "-" for standard input.

    A file that is refused, with InvalidArgument, stores nothing. Importing it again adds nothing twice.
    """
    checks.choice("what", what, list(NAMES))
    options = options or Options()
    if options.vector_ids and not options.vectors:
        raise InvalidArgument("--vector-ids: needs --vectors")
    matcher = Matcher(what, options)
    vectors = VectorFile(options.vectors, options.vector_ids) if options.vectors else None
    with opened(str(location), options.encoding) as source:
        table = formats.read(source, matcher.fit, options)
        report = Report(source.name, what, table.format, dry_run=options.dry_run, notes=table.notes)
        if not table.header:  # a format with no header, and no records to take one from
            return report
        table = nesting.lifted(source, table, matcher.paths(table.header))
        try:
            layout = matcher.layout(table.header)
        except InvalidArgument as error:
            raise source.error(str(error)) from None
        if layout.exported and table.format in ("csv", "tsv", "xlsx"):
            table = replace(table, rows=_unguarded(table.rows))
        report.columns = _uses(layout, "ignored" if what == "events" else "metadata")
        make: Maker
        if what == "events":
            make = Events(layout, options, report.notes).events
        else:
            records = Records(layout, options, report.notes, vectors)
            make = records.article if what == "articles" else records.reader
        columns = {field: layout.header[at] for field, at in layout.fields.items()}
        with Load(database, source, options, report) as load:
            count = load.check(table.rows, make, columns, progress)
            if vectors:
                vectors.check_count(count)
            load.store(progress)
    return report


def _uses(layout: Layout, other: str) -> dict[str, str]:
    uses = dict.fromkeys(layout.others, other) | {at: field for field, at in layout.fields.items()}
    for field in ("published", "embargo", "expires", "time"):
        for at in set(dating.halves(layout, field) or ()).intersection(layout.others):
            uses[at] = f"part of {field}, or {other}"
    return {name: uses.get(at, "dropped") for at, name in enumerate(layout.header) if name}


def _unguarded(rows: Iterator[Row]) -> Iterator[Row]:
    for place, cells in rows:
        if not isinstance(cells, InvalidArgument):
            cells = [unguarded(cell) if isinstance(cell, str) else cell for cell in cells]
        yield place, cells
