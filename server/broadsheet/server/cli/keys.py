"""Commands for API keys."""

import typer

app = typer.Typer()
