"""A small site with something in its tables, and ways to look at what a database really holds."""

import json
import subprocess
from datetime import timedelta
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

from broadsheet.client import Article, Event, Reader
from broadsheet.server.cli.app import app
from broadsheet.server.worker.housekeeping import tidy
from broadsheet.server.worker.lease import holding
from broadsheet.storage import schema

AXES = np.eye(3)


def stock(news, now, articles=12, readers=30):
    """Three sections along the three axes, and readers who each click two articles of one."""
    news.put_articles(
        Article(f"a{n}", f"Story {n}", section=f"s{n % 3}", vector=AXES[n % 3] + n / 1000, published=now)
        for n in range(articles)
    )
    news.record(
        Event(f"r{n}", f"a{(n + 3 * turn) % articles}", time=now - timedelta(minutes=n))
        for n in range(readers)
        for turn in range(2)
    )


def awkward(news, now):
    """Values that a careless copy would change."""
    odd = "tab\t line\n back\\slash \\N 'quote' Đường 東京 🗞"
    metadata = {"odd": odd, "nested": [1, 2.5, None, {"": True}], "big": 2**53, "small": 1e-300}
    news.put_articles([Article(odd, odd, odd, tags=[odd, ""], metadata=metadata, vector=[1, -0.0, 1e-40])])
    news.put_readers([Reader("007", interests=[odd], metadata=metadata, vector=[0, 1, 0]), Reader("7")])
    news.record(
        [Event("007", odd, undated=True, feed=odd), Event("7", "unstored", time=now.replace(year=1901))]
    )


def rows(database):
    """Every row of every table, read through its columns' own types, as sorted text."""
    with database.read() as transaction, np.printoptions(threshold=10**9, floatmode="unique"):
        return {
            table.name: sorted(repr(tuple(row)) for row in transaction.connection.execute(table.select()))
            for table in schema.metadata.sorted_tables
        }


def tables_naming(database, text):
    return [name for name, found in rows(database).items() if any(text in row for row in found)]


def files_naming(database, text):
    """The files of a SQLite database, its log included, in which the text can be found."""
    path = Path(database.name)
    return [file.name for file in path.parent.glob(f"{path.name}*") if text.encode() in _bytes_of(file)]


def _bytes_of(file):
    # Closing a file in this process would drop the locks that SQLite holds on it.
    return subprocess.run(["cat", file], capture_output=True, check=True).stdout


def tidied(database, now):
    with holding(database) as lease:
        return tidy(lease, now)


def command(*arguments):
    """Runs a command in this process, and gives its JSON."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)
