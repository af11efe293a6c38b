"""Writes the tables in docs/reference/settings.md and limits.md from the code."""

import inspect
import re
from pathlib import Path

import typer

from broadsheet.model.records import MAX_NESTING
from broadsheet.server.cli import settings
from broadsheet.server.cli.app import app
from broadsheet.server.newsroom import limits
from broadsheet.wire import MAX_MESSAGE_BYTES

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"


def _settings():
    yield from ("| Setting | Default | Meaning |", "|---|---|---|")
    for row in settings.reference(typer.main.get_command(app)):
        default = "" if row["default"] in (None, ()) else f"`{str(row['default']).lower()}`"
        yield f"| `{row['name']}` | {default} | {row['help']} |"


def _limits():
    yield from ("| At most | |", "|---:|---|")
    for name, meaning in re.findall(r"^(\w+) = [^#]+?(?:# (.*))?$", inspect.getsource(limits), re.MULTILINE):
        assert meaning, f"limits.{name} needs a comment that says what it counts"
        yield f"| {getattr(limits, name):,.10g} | {meaning} |"
    yield f"| {MAX_NESTING} | levels of nesting in metadata |"
    yield f"| {MAX_MESSAGE_BYTES >> 20} | MiB in one request |"


def write_table(name, lines):
    """Replaces what stands between the markers of the page of that name."""
    page, opening = REFERENCE / f"{name}.md", f"<!-- generated: {name} -->\n"
    before, after = page.read_text("utf-8").split(opening)
    page.write_text(before + opening + "\n".join(lines) + after[after.index("\n<!-- end -->") :], "utf-8")


if __name__ == "__main__":
    write_table("settings", _settings())
    write_table("limits", _limits())
