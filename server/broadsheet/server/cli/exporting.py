"""`broadsheet export`."""

from typing import Annotated

import typer

from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, opened
from broadsheet.server.cli.output import progress_bars, show

app = typer.Typer(
    name="export",
    no_args_is_help=True,
    help="Write articles, readers, events or editions as CSV, JSON Lines or Parquet.",
)

_HELP = {
    "articles": "Export the articles, with their vectors if callers supplied those.",
    "readers": "Export the readers, each with their cluster.",
    "events": "Export the events.",
    "editions": "Export the front page and each cluster's edition, one row for each place.",
}


def _add_command(what: str) -> None:
    @app.command(what, help=_HELP[what])
    def command(
        file: Annotated[
            str,
            typer.Argument(
                metavar="FILE",
                help="Ends in .csv, .jsonl or .parquet; add .gz to pack the first two. - is standard output.",
            ),
        ],
        format: Annotated[
            str | None, typer.Option(metavar="NAME", help="csv, jsonl or parquet, if the name does not say.")
        ] = None,
        db: Db = DEFAULT_DB,
        as_json: Json = False,
    ) -> None:
        from broadsheet.server.exporting.files import export_file

        with opened(db, existing=True) as database, progress_bars() as progress:
            rows = export_file(database, what, file, format, progress)
        if file != "-":
            done = f"Wrote {what} to {file}: {rows:,} {'row' if rows == 1 else 'rows'}."
            show({"file": file, "what": what, "written": rows}, as_json, lambda _: [done])


for _what in _HELP:
    _add_command(_what)
