"""Commands that build and audit the index."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from broadsheet.server.cli import reports
from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, newsroom
from broadsheet.server.cli.output import progress_bars, say, show

if TYPE_CHECKING:
    from broadsheet.model import Audit

app = typer.Typer()


def _weights(path: Path | None) -> list[float]:
    try:
        return [float(word) for word in path.read_text("utf-8-sig").replace(",", " ").split()] if path else []
    except ValueError as error:
        raise typer.BadParameter(f"must hold only numbers: {error}", param_hint="--weights") from None


@app.command()
def reindex(
    index: Annotated[str | None, typer.Option(metavar="KIND", help="auto, flat, kdtree or lsh.")] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="M", help="cosine, dot, euclidean, scaled_euclidean, manhattan, jaccard or hamming."
        ),
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="KIND", help="Make the vectors again: tfidf, bow or encoder.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The encoder's name on the Hugging Face Hub, or its folder.")
    ] = None,
    query_prefix: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="What the encoder puts before a query, such as 'query: '."),
    ] = None,
    document_prefix: Annotated[
        str | None, typer.Option(metavar="TEXT", help="And before an article, such as 'passage: '.")
    ] = None,
    weights: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="A text file of scaled_euclidean's weights; else they are learned.",
        ),
    ] = None,
    recall: Annotated[
        float | None, typer.Option(help="The recall that LSH tunes itself to; at first 0.95.")
    ] = None,
    alpha: Annotated[
        float | None, typer.Option(help="The KD-tree's approximation factor; 1 is exact.")
    ] = None,
    tables: Annotated[int | None, typer.Option(help="LSH's hash tables; 0 leaves it to the tuner.")] = None,
    bits: Annotated[int | None, typer.Option(help="LSH's bits a table; 0 leaves it to the tuner.")] = None,
    probes: Annotated[int | None, typer.Option(help="LSH's bins to probe; 0 leaves it to the tuner.")] = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Build an index beside the live one, audit it, and switch if it passes. Running servers follow.

    What is not given stays as it is. Exits 1 if the audit fails.
    """
    from broadsheet.model import Reindex
    from broadsheet.server.worker.reindex import reindex

    change = Reindex(
        index=index,
        metric=metric,
        vectors=vectors,
        model=model,
        query_prefix=query_prefix,
        document_prefix=document_prefix,
        weights=_weights(weights),
        recall=recall,
        alpha=alpha,
        tables=tables,
        bits=bits,
        probes=probes,
    )
    with newsroom(db) as room, progress_bars() as progress:
        result = reindex(room.mirror, change, progress)
    conclude(result, as_json)


def conclude(result: "Audit", as_json: bool) -> None:
    """Reports the audit that decided on a switch, and exits."""
    show(result, as_json, reports.audit)
    if not as_json:
        say("Switched to it." if result.passed else "Not switched: the old index goes on serving.")
    raise typer.Exit(0 if result.passed else 1)


def _pem(help: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, metavar="FILE", help=help)


@app.command()
def audit(
    queries: Annotated[int, typer.Option(help="How many queries to make.")] = 200,
    k: Annotated[int, typer.Option("-k", help="How many neighbours to ask for.")] = 10,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Audit this running server's index, not one built here alike."
        ),
    ] = None,
    tls: Annotated[bool, typer.Option("--tls", help="Reach the server by TLS.")] = False,
    ca: Annotated[Path | None, _pem("Use TLS, and check the server against this authority.")] = None,
    certificate: Annotated[Path | None, _pem("Use TLS, and show the server this certificate.")] = None,
    private_key: Annotated[Path | None, _pem("The certificate's private key.")] = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Measure the index's recall and speed against FAISS flat search. Exits 1 below the target.

    If the server needs an API key, put it in the variable `BROADSHEET_API_KEY`.
    """
    from broadsheet.client import Client

    if not server and (tls or ca or certificate or private_key):
        raise typer.BadParameter("is needed with the flags for TLS", param_hint="--server")
    key = os.environ.get("BROADSHEET_API_KEY")  # a flag would show it in the list of processes
    with progress_bars() as progress:
        progress("auditing", 0, None)
        if server:
            with Client(
                server, key=key, tls=tls, ca=ca, certificate=certificate, private_key=private_key
            ) as client:
                result = client.audit(queries=queries, k=k)
        else:
            with newsroom(db) as room:
                result = room.auditor.audit(queries, k)
    show(result, as_json, reports.audit)
    raise typer.Exit(0 if result.passed else 1)
