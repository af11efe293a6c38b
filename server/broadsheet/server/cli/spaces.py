"""`broadsheet space`: changing the embedding model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, newsroom, opened
from broadsheet.server.cli.indexing import conclude
from broadsheet.server.cli.output import Lines, facts, plain, progress_bars, say, show, warn

if TYPE_CHECKING:
    from broadsheet.model import NextSpace

app = typer.Typer(
    name="space",
    help="Change the model of your own vectors: fill the next space, then switch to it.",
    no_args_is_help=True,
)

Name = Annotated[str, typer.Argument(help="The next space's name, such as the model's.")]
Readers = Annotated[bool, typer.Option("--readers", help="Readers who were put with a vector, not articles.")]

_AT_A_TIME = 2000


def _render(space: "NextSpace") -> Lines:
    yield facts(
        [
            ("Next space", f"{space.name}, {space.dimension} dimensions, {space.metric}"),
            ("Articles", f"{space.articles:,} filled, {space.missing_articles:,} missing"),
            ("Readers", f"{space.readers:,} filled, {space.missing_readers:,} missing"),
        ]
    )


@app.command()
def start(
    name: Name,
    dimension: Annotated[int, typer.Option(help="The length of its vectors.")],
    metric: Annotated[
        str | None, typer.Option(metavar="M", help="Such as cosine or dot; else the present one.")
    ] = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Start a space for another model's vectors, beside the one that serves."""
    from broadsheet.server.newsroom.writing import filling

    with opened(db, existing=True) as database:
        show(filling.start(database, name, dimension, metric), as_json, _render)


@app.command()
def fill(
    name: Name,
    vectors: Annotated[Path, typer.Option(metavar="FILE", help="A .npy file with one vector a row.")],
    vector_ids: Annotated[
        Path, typer.Option(metavar="FILE", help="Each row's id: a .npy file, or one a line.")
    ],
    readers: Readers = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Put vectors in the next space, once the whole file is checked. Exits 1 if no id in it needs one."""
    from broadsheet.model import IdVector
    from broadsheet.server.importing.vectors import VectorFile
    from broadsheet.server.newsroom.writing import filling
    from broadsheet.storage.transaction import chunks

    listed = [IdVector(*pair) for pair in VectorFile(vectors, vector_ids).by_id()]
    with opened(db, existing=True) as database, progress_bars() as progress:
        with database.read() as transaction:
            started = filling.named(transaction, name)
        for each in listed:
            filling.checked(started, each)
        count = 0
        for done, batch in enumerate(chunks(listed, _AT_A_TIME)):
            progress("vectors", done * _AT_A_TIME, len(listed))
            count += filling.put(database, name, "reader" if readers else "article", batch)
        space = filling.progress(database)
    if count < len(listed) or not count:
        owner = "reader who was put with a vector" if readers else "stored article"
        warn(f"Stored {count:,} of {len(listed):,} vectors; the other ids name no {owner}.")
    show(space, as_json, _render)
    raise typer.Exit(0 if count else 1)


@app.command("show")
def show_space(db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """Show how much of the next space is filled."""
    from broadsheet.server.newsroom.writing import filling

    with opened(db, existing=True) as database:
        show(filling.progress(database), as_json, _render)


@app.command()
def missing(name: Name, readers: Readers = False, db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """List the ids that the next space still needs a vector for, one a line."""
    from broadsheet.server.newsroom.writing import filling

    with opened(db, existing=True) as database:
        ids = list(filling.missing(database, name, "reader" if readers else "article"))
    if as_json:
        show(ids, as_json, list)
    else:
        print("".join(f"{plain(id).plain}\n" for id in ids), end="")


@app.command()
def switch(name: Name, db: Db = DEFAULT_DB, as_json: Json = False) -> None:
    """Audit the next space's index, and switch to it with readers and cluster ids. Running servers follow.

    Exits 1 if a vector is missing or the audit fails.
    """
    from broadsheet.server.worker import switching

    with newsroom(db, existing=True) as room, progress_bars() as progress:
        result = switching.switch(room.mirror, name, progress)
    conclude(result, as_json)


@app.command()
def discard(name: Name, db: Db = DEFAULT_DB) -> None:
    """Delete the next space with its vectors."""
    from broadsheet.server.newsroom.writing import filling

    with opened(db, existing=True) as database:
        filling.discard(database, name)
    say(f"Discarded {name}.")
