"""The `broadsheet` command and its subcommands."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from broadsheet.server.cli import (
    custody,
    demo,
    desk,
    evaluating,
    experiments,
    exporting,
    importing,
    inspecting,
    keys,
    operating,
    serving,
    settings,
)
from broadsheet.server.cli.common import plain

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode="markdown")
for commands in (demo, serving, inspecting, operating, evaluating, desk, keys, custody, settings):
    app.add_typer(commands.app)
app.add_typer(importing.app, name="import")
app.add_typer(exporting.app, name="export")
app.add_typer(experiments.app, name="experiment")


def _version(wanted: bool) -> None:
    if wanted:
        print(f"broadsheet {version('broadsheet')}")
        raise typer.Exit


@app.callback()
def broadsheet(
    _: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
    config: settings.Config = None,
) -> None:
    """News recommendation: it groups readers into clusters, and builds one edition for each."""


def run() -> int:
    """Runs a command. A foreseen failure is one line on standard error, and status 1."""
    try:
        app(prog_name="broadsheet")
    except Exception as error:
        from broadsheet.model.errors import BroadsheetError

        if not isinstance(error, BroadsheetError | OSError):
            raise
        print(f"Error: {plain(error)}", file=sys.stderr)
        return 1
    return 0
