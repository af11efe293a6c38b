"""Commands for backups, and for what is held about a reader."""

import typer

app = typer.Typer()
