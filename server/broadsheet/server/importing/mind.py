"""The Microsoft News Dataset's files: news.tsv and behaviors.tsv."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from broadsheet.model import Article, Event
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import delimited
from broadsheet.server.importing.events import identified
from broadsheet.server.importing.loading import Load, Maker
from broadsheet.server.importing.opening import opened
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.report import Report
from broadsheet.server.newsroom.checks import quoted
from broadsheet.server.progress import Progress, quiet
from broadsheet.storage import Database

#: Each file's columns, with what they become. The files have no header.
_NEWS = {
    "news_id": "id",
    "category": "section",
    "subcategory": "tags",
    "title": "title",
    "abstract": "body",
    "url": "url",
    "title_entities": "ignored",
    "abstract_entities": "ignored",
}
_BEHAVIOURS = {
    "impression_id": "feed",
    "user_id": "reader",
    "time": "time",
    "history": "undated clicks",
    "impressions": "impressions and clicks",
}


def import_mind(
    database: Database,
    folder: str | PathLike[str],
    options: Options | None = None,
    progress: Progress = quiet,
) -> list[Report]:
    """Imports a MIND folder's articles, then its events. Both files are checked before either is stored."""
    options = options or Options()
    parts: list[tuple[str, str, dict[str, str], Maker]] = [
        ("articles", "news.tsv", _NEWS, _article),
        ("events", "behaviors.tsv", _BEHAVIOURS, _events),
    ]
    with ExitStack() as stack:
        loads = []
        for what, name, uses, make in parts:
            source = stack.enter_context(opened(_find(Path(folder), name)))
            report = Report(source.name, what, "mind", dict(uses), options.dry_run)
            load = stack.enter_context(Load(database, source, options, report))
            columns = {use: column for column, use in uses.items()} | {column: column for column in uses}
            load.check(delimited.rows(source, list(uses), "\t", quotes=False), make, columns, progress)
            loads.append(load)
        for load in loads:
            load.store(progress)
    return [load.report for load in loads]


def _find(folder: Path, name: str) -> str:
    for path in (folder / name, folder / f"{name}.gz"):
        if path.is_file():
            return str(path)
    raise InvalidArgument(
        f"{folder}: " + (f"has no {name} or {name}.gz" if folder.is_dir() else "is not a folder")
    )


def _article(position: int, cells: Sequence[Any]) -> list[Article]:
    id, category, subcategory, title, abstract, url, *_ = cells
    return [
        Article(id, title, abstract, section=category, tags=[subcategory] if subcategory else [], url=url)
    ]


def _events(position: int, cells: Sequence[Any]) -> list[Event]:
    feed, reader, written, history, impressions = cells
    try:
        time = datetime.strptime(written, "%m/%d/%Y %I:%M:%S %p").replace(tzinfo=UTC)
    except ValueError:
        raise InvalidArgument(f"time: {quoted(written)} is not like 11/15/2019 8:55:22 AM") from None
    # Every row of a reader repeats their history, and gives its clicks the same ids.
    events = [identified(reader, article, "click", None, "", "") for article in history.split()]
    for shown in impressions.split():
        article, dash, clicked = shown.partition("-")  # the test set has no labels
        if dash and clicked not in ("0", "1"):
            raise InvalidArgument(f"impressions: {quoted(shown)} is not like N123-0 or N123-1")
        events.append(identified(reader, article, "impression", time, feed, ""))
        if clicked == "1":
            events.append(identified(reader, article, "click", time, feed, ""))
    return events
