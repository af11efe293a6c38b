"""Reports, for a person or as JSON, and progress bars. Whatever users wrote is shown and never obeyed."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, TypeAlias, TypeVar

from rich import box
from rich.console import Console, RenderableType
from rich.progress import BarColumn, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table
from rich.text import Text

from broadsheet.server.progress import Progress

T = TypeVar("T")
Lines: TypeAlias = Iterator[RenderableType]

# Control characters, and the marks that reverse the direction of the text after them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Shows the stage under way on standard error, if that is a terminal."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        shown: dict[str, TaskID] = {}

        def progress(stage: str, done: int, total: int | None) -> None:
            if stage not in shown:
                while shown:
                    bars.remove_task(shown.popitem()[1])
                shown[stage] = bars.add_task(plain(stage).plain, total=total)
            bars.update(shown[stage], completed=done, total=total)

        yield progress


def plain(value: object, style: str = "") -> Text:
    """A value as text that a terminal shows and does not obey."""
    if isinstance(value, datetime):
        value = f"{value:%Y-%m-%d %H:%M:%S} UTC"
    elif isinstance(value, bool):
        value = "yes" if value else "no"
    elif isinstance(value, int | float):
        value = f"{value:,}" if isinstance(value, int) else f"{value:,.3f}"
    return Text(_CONTROLS.sub(" ", "" if value is None else str(value)), style=style)


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> Table:
    """Numbers line up on the right."""
    rows = list(rows)
    made = Table(
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        title=plain(title, "bold") if title else None,
        title_justify="left",
    )
    for at, heading in enumerate(headings):
        numeric = any(type(row[at]) in (int, float) for row in rows)
        made.add_column(
            plain(heading), justify="right" if numeric else "left", overflow="fold", no_wrap=numeric
        )
    for row in rows:
        made.add_row(*map(plain, row))
    return made


def facts(pairs: Iterable[tuple[str, object]]) -> Table:
    """Names and their values, without those that have none."""
    made = Table.grid(padding=(0, 2))
    made.add_column(style="bold", no_wrap=True)
    made.add_column(overflow="fold")
    for name, value in pairs:
        if value not in (None, ""):
            made.add_row(plain(name), plain(value))
    return made


def _jsonable(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value.isoformat() if isinstance(value, datetime) else value.tolist()


def say(*parts: RenderableType) -> None:
    """Prints tables, and strings as plain text."""
    console = Console(highlight=False)
    for part in parts:
        console.print(plain(part) if isinstance(part, str) else part, soft_wrap=isinstance(part, str))


def warn(message: str) -> None:
    """Prints to standard error, which leaves the report alone for a program."""
    Console(stderr=True).print(plain(message), soft_wrap=True)


def show(result: T, as_json: bool, render: Callable[[T], Iterable[RenderableType]]) -> None:
    """Prints a report: records as JSON, or what `render` makes of them for a person."""
    if as_json:
        print(json.dumps(result, default=_jsonable, indent=2))
    else:
        say(*render(result))
