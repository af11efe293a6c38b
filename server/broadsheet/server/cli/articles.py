"""`broadsheet article`: stored articles, by their ids."""

from typing import Annotated

import typer

from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, opened
from broadsheet.server.cli.output import show

app = typer.Typer(name="article", no_args_is_help=True, help="Delete stored articles.")


@app.command()
def delete(
    ids: Annotated[list[str], typer.Argument(metavar="ARTICLE...", help="Articles' ids.")],
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Delete articles for good. Their events stay. If an id is unknown, nothing is deleted."""
    from broadsheet.server.newsroom.writing.intake import Intake

    with opened(db, existing=True) as database:
        count = Intake(database).delete_articles(ids, all_known=True)
    show({"count": count}, as_json, lambda _: [f"Articles deleted: {count:,}."])
