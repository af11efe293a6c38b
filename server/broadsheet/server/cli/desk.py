"""Commands for editors."""

import typer

app = typer.Typer()
