"""`broadsheet import`."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, opened
from broadsheet.server.cli.output import Lines, facts, progress_bars, show, table

if TYPE_CHECKING:
    from broadsheet.server.importing import Report
    from broadsheet.server.progress import Progress
    from broadsheet.storage import Database

app = typer.Typer(
    name="import",
    no_args_is_help=True,
    help="Load articles, readers or events from files. A refused file stores nothing, and running an "
    "import again adds nothing twice.",
)

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what was understood, and store nothing.")]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Leave out bad rows, and report them.")]

_HELP = {
    "articles": "Import articles from a table or a feed.\n\nFields: id, title, body, teaser, section, tags, "
    "url, image, language, published, time_of_day, embargo, expires, status, metadata, vector. Other columns "
    "become metadata.",
    "readers": "Import readers from a table.\n\nFields: id, interests, metadata, vector. Other columns "
    "become metadata.",
    "events": "Import clicks and other events from a table.\n\nFields: reader, article, kind, time, id, "
    "time_of_day, feed, clicked.",
}
_SHOWN_PROBLEMS, _SHOWN_CHARACTERS = 10, 200


@app.callback()
def _tune() -> None:
    # An import makes millions of short-lived objects and no cycles. Looking for them is a waste.
    gc.set_threshold(200_000)


def _add_command(what: str) -> None:
    """The three commands differ only in which flags apply, so they are one function."""

    def flag(metavar: str | None, help: str, *names: str, only: Sequence[str] = tuple(_HELP)) -> Any:
        return typer.Option(*names, metavar=metavar, help=help, hidden=what not in only, show_default=False)

    timed, vectored = ("articles", "events"), ("articles", "readers")

    @app.command(what, help=_HELP[what])
    def command(
        file: Annotated[
            str,
            typer.Argument(
                metavar="FILE",
                help="CSV, TSV, JSON, JSON Lines, Parquet, xlsx or a feed, plain or gzipped: a path, "
                "a URL, or - for standard input.",
            ),
        ],
        mapped: Annotated[
            list[str] | None,
            flag("FIELD=COLUMN", "The column for a field, or a path into one: data.title.", "--map"),
        ] = None,
        drop: Annotated[list[str] | None, flag("COLUMN", "Leave a column out.")] = None,
        format: Annotated[
            str | None, flag("NAME", "csv, tsv, json, jsonl, parquet, xlsx or feed, if not recognised.")
        ] = None,
        encoding: Annotated[str | None, flag("NAME", "For text that is not UTF-8, such as cp1252.")] = None,
        no_quotes: Annotated[bool, flag(None, "Quotation marks are plain text.", "--no-quotes")] = False,
        sheet: Annotated[str | None, flag("NAME", "The workbook's sheet.")] = None,
        timezone: Annotated[
            str | None, flag("ZONE", "For times with none: UTC, Asia/Ho_Chi_Minh, +07:00.", only=timed)
        ] = None,
        day_first: Annotated[
            bool | None, flag(None, "How to read 01/02/2024.", "--day-first/--month-first", only=timed)
        ] = None,
        time_format: Annotated[
            str | None,
            flag("FORMAT", "A strptime pattern; or seconds, milliseconds, microseconds, excel.", only=timed),
        ] = None,
        keep_html: Annotated[
            bool, flag(None, "Do not strip HTML.", "--keep-html", only=["articles"])
        ] = False,
        kind: Annotated[
            str, flag("KIND", "The kind of events that state none, if not click.", "--kind", only=["events"])
        ] = "click",
        vectors: Annotated[
            Path | None, flag("FILE", "A .npy array with a vector for each row, in order.", only=vectored)
        ] = None,
        vector_ids: Annotated[
            Path | None, flag("FILE", "Whose each vector is: a .npy array, or one id a line.", only=vectored)
        ] = None,
        dry_run: DryRun = False,
        skip_bad: SkipBad = False,
        db: Db = DEFAULT_DB,
        as_json: Json = False,
    ) -> None:
        from broadsheet.server.importing import Options, import_file

        pairs = [each.partition("=") for each in mapped or ()]
        if not all(column for _, _, column in pairs):
            raise typer.BadParameter("give FIELD=COLUMN, such as title=Headline", param_hint="--map")
        options = Options(
            map={field.strip().lower(): column for field, _, column in pairs},
            drop=drop or (),
            format=format,
            encoding=encoding,
            quotes=not no_quotes,
            sheet=sheet,
            timezone=timezone,
            day_first=day_first,
            time_format=time_format,
            keep_html=keep_html,
            kind=kind,
            vectors=vectors,
            vector_ids=vector_ids,
            dry_run=dry_run,
            skip_bad=skip_bad,
        )
        with _database(db, dry_run) as database, progress_bars() as progress:
            report = import_file(database, what, file, options, progress)
            _refit(database, report, progress)
        show(report, as_json, _rendered)


for _what in _HELP:
    _add_command(_what)


@app.command()
def mind(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="Holds news.tsv and behaviors.tsv, plain or gzipped.")
    ],
    dry_run: DryRun = False,
    skip_bad: SkipBad = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Import the Microsoft News Dataset's articles, histories, impressions and clicks."""
    from broadsheet.server.importing import Options, import_mind

    with _database(db, dry_run) as database, progress_bars() as progress:
        reports = import_mind(database, folder, Options(dry_run=dry_run, skip_bad=skip_bad), progress)
        _refit(database, reports[0], progress)
    show(reports, as_json, lambda reports: [part for report in reports for part in _rendered(report)])


@contextmanager
def _database(db: str, dry_run: bool) -> Iterator["Database"]:
    """A dry run makes no database. Where there is none yet, it checks against an empty stand-in."""
    from broadsheet.model.errors import NotFound

    with TemporaryDirectory(prefix="broadsheet-") as folder:
        try:
            database = opened(db, existing=dry_run)
        except NotFound:
            database = opened(str(Path(folder, "empty.db")))
        with database:
            yield database


def _refit(database: "Database", report: "Report", progress: "Progress") -> None:
    """Makes search good at once, without waiting for a worker."""
    if report.what == "articles" and not report.dry_run:
        from broadsheet.server.worker.spaces import refit_if_due

        refit_if_due(database, progress)


def _outcome(report: "Report") -> str:
    repeats = (
        "repeated or stored before" if report.what == "events" else "repeated in the file (the last stands)"
    )
    others = {"replaced": report.replaced, repeats: report.repeated, "opted out": report.opted_out}
    return ", ".join(
        [f"{report.added:,} new", *(f"{count:,} {fate}" for fate, count in others.items() if count)]
    )


def _rendered(report: "Report") -> Lines:
    yield table(["Column", "Read as"], report.columns.items())
    for record in report.sample:
        yield facts((name, str(value)[:_SHOWN_CHARACTERS]) for name, value in record.items())
        yield ""
    for note, count in report.notes.items():
        yield f"Note: {note} ({count:,} {'row' if count == 1 else 'rows'})."
    for problem in report.problems[:_SHOWN_PROBLEMS]:
        yield f"Skipped {problem}"
    if report.skipped > _SHOWN_PROBLEMS:
        yield f"Skipped {report.skipped - _SHOWN_PROBLEMS:,} more (see --json)."
    outcome = "none stored, as this is a dry run" if report.dry_run else _outcome(report)
    skipped = f"; bad rows skipped: {report.skipped:,}" if report.skipped else ""
    what = report.what.removesuffix("s") if report.read == 1 else report.what
    yield f"Read {report.read:,} {what} from {report.file} ({report.format}): {outcome}{skipped}."
