"""Settings: a flag comes before an environment variable, and that before the settings file.

A setting is any option that has an environment variable, so each is declared once, where it is used.
"""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from broadsheet.server.cli.common import Json
from broadsheet.server.cli.output import show, table

app = typer.Typer()


def setting(name: str, help: str, **more: Any) -> Any:
    """The option for a setting, whose `name` is as in the file."""
    return typer.Option(envvar=f"BROADSHEET_{name.upper()}", help=help, **more)


def _options(command: Any) -> Iterator[Any]:
    """The settings of a command and of all below it."""
    yield from (option for option in command.params if option.envvar and option.name != "config")
    for below in getattr(command, "commands", {}).values():
        yield from _options(below)


def _defaults(command: Any, given: dict[str, Any]) -> dict[str, Any]:
    if below := getattr(command, "commands", None):
        return {name: _defaults(each, given) for name, each in below.items()}
    return {option.name: given[option.name] for option in _options(command) if option.name in given}


def _load(context: typer.Context, file: Path | None) -> None:
    if file is None:
        return
    try:
        given = tomllib.loads(file.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise typer.BadParameter(f"cannot read {file} as TOML: {error}") from None
    known = {option.name: option for option in _options(context.find_root().command)}
    for name, value in given.items():
        if name not in known:
            raise typer.BadParameter(f"{name!r} in {file} is no setting; `broadsheet settings` lists them")
        if isinstance(value, dict) or isinstance(value, list) != known[name].multiple:
            wanted = "a list" if known[name].multiple else "a single value"
            raise typer.BadParameter(f"{name} in {file} must be {wanted}")
        # As text, each is checked just as a flag's value would be.
        given[name] = list(map(str, value)) if isinstance(value, list) else str(value)
    context.default_map = _defaults(context.command, given)


Config = Annotated[
    Path | None, setting("config", "A TOML file of settings.", metavar="FILE", is_eager=True, callback=_load)
]


def reference(root: Any) -> list[dict[str, Any]]:
    """Every setting of `serve`, which has them all."""
    return [
        {
            "name": option.name,
            "flag": " / ".join([*option.opts, *option.secondary_opts]),
            "variable": option.envvar,
            "default": option.default,
            "help": option.help,
        }
        for option in _options(root.commands["serve"])
    ]


@app.command()
def settings(context: typer.Context, as_json: Json = False) -> None:
    """List a process's settings, each from a flag, a variable or --config. For the site's, see configure."""
    headings = ("In the file", "Flag", "Variable", "Default", "Meaning")
    show(
        reference(context.find_root().command),
        as_json,
        lambda rows: [table(headings, [list(row.values()) for row in rows])],
    )
