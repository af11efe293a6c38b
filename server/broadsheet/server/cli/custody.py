"""Commands for backups, for retention, and for what is held about a reader."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from rich.console import RenderableType

from broadsheet.server.cli.common import (
    DEFAULT_DB,
    Db,
    Json,
    newsroom,
    opened,
    progress_bars,
    show,
    table,
)

app = typer.Typer()
reader = typer.Typer(no_args_is_help=True, help="Export, erase or merge a reader, or opt them out.")
app.add_typer(reader, name="reader")

Readers = Annotated[list[str], typer.Argument(metavar="READER...", help="Readers' ids.")]


def _rows(tables: Mapping[str, int]) -> RenderableType:
    return table(("Table", "Rows"), [(name, rows) for name, rows in tables.items() if rows])


def _counted(count: int, as_json: bool, heading: str) -> None:
    show({"count": count}, as_json, lambda _: [f"{heading}: {count:,}."])


@app.command()
def backup(
    file: Annotated[
        Path | None, typer.Argument(help="The file to write; else one in the site's backup folder.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite the file if it exists.")] = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Copy the database into one file, and compare every table. Servers need not stop."""
    from broadsheet.server.newsroom import backups

    with opened(db, existing=True) as database, progress_bars() as progress:
        made = backups.back_up(database, file, progress, replace=replace)
    done = f"Wrote {made.file} ({made.size / 1e6:,.1f} MB). All {len(made.tables)} tables match."
    show(made, as_json, lambda _: [_rows(made.tables), done])


@app.command()
def restore(
    source: Annotated[
        str, typer.Argument(metavar="BACKUP", help="A backup, or another site's database as --db takes it.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a database that is not new. Only its API keys stay.")
    ] = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Fill a SQLite or Postgres database from a backup, all or nothing, and compare every table."""
    from broadsheet.server.newsroom import backups

    with progress_bars() as progress:
        tables = backups.restore(source, db, progress, replace=replace)
    show({"tables": tables}, as_json, lambda _: [_rows(tables), f"Restored. All {len(tables)} tables match."])


@app.command()
def tidy(
    compact: Annotated[
        bool,
        typer.Option(
            "--compact", help="Then rewrite the tables, to leave no deleted byte. Writes must wait."
        ),
    ] = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Delete now what is older than `configure` says to keep. The worker does this every five minutes."""
    from broadsheet.model.records import now
    from broadsheet.server.worker import housekeeping
    from broadsheet.server.worker.lease import holding
    from broadsheet.storage import scrubbing

    with opened(db, existing=True) as database, progress_bars() as progress:
        with holding(database, progress) as lease:
            progress("deleting", 0, None)
            gone = housekeeping.tidy(lease, now())
        if compact:
            progress("compacting", 0, None)
            scrubbing.compact(database)
    done = f"Deleted {gone.articles:,} expired articles, {gone.events:,} events and {gone.runs:,} runs."
    show(gone, as_json, lambda _: [done])


@reader.command()
def export(
    id: Annotated[str, typer.Argument(metavar="READER", help="The reader's id.")],
    db: Db = DEFAULT_DB,
    _: Annotated[bool, typer.Option("--json", help="It prints JSON anyway.")] = True,
) -> None:
    """Print all that is held about a reader, as JSON."""
    from broadsheet.server.newsroom import privacy

    with newsroom(db, existing=True) as room:
        show(privacy.export(room, id), True, lambda _: [])


@reader.command()
def erase(ids: Readers, db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """Delete readers with their events and vectors."""
    from broadsheet.server.newsroom.intake import Intake

    with opened(db, existing=True) as database:
        _counted(Intake(database).delete_readers(ids), as_json, "Readers erased")


@reader.command()
def merge(
    anonymous: Annotated[str, typer.Argument(help="The id to give up.")],
    account: Annotated[str, typer.Argument(help="The id to keep, which need not exist yet.")],
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Give an anonymous reader's history to an account, and erase the anonymous id."""
    from broadsheet.model.records import now
    from broadsheet.server.newsroom import privacy

    with opened(db, existing=True) as database:
        _counted(privacy.merge(database, anonymous, account, now()), as_json, "Events moved")


@reader.command()
def opt_out(ids: Readers, db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """Erase readers, and store nothing more about them. They get the front page."""
    from broadsheet.model.records import now
    from broadsheet.server.newsroom import privacy

    with opened(db, existing=True) as database:
        _counted(privacy.opt_out(database, ids, now()), as_json, "Readers newly opted out")


@reader.command()
def opt_in(ids: Readers, db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """Let readers who opted out be profiled again."""
    from broadsheet.server.newsroom import privacy

    with opened(db, existing=True) as database:
        _counted(privacy.opt_in(database, ids), as_json, "Readers opted in again")
