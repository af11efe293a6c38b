"""Commands that change how a site is served."""

from pathlib import Path
from typing import Annotated

import typer

from broadsheet.server.cli import reports
from broadsheet.server.cli.common import (
    DEFAULT_DB,
    Db,
    Json,
    Scheduler,
    newsroom,
    opened,
    progress_bars,
    say,
    show,
)

app = typer.Typer()


@app.command()
def cluster(
    clusters: Annotated[
        int | None,
        typer.Option(metavar="N", help="Fix the number of clusters, for the worker's later runs too."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Seeds the run's random choices.")] = 0,
    scheduler: Scheduler = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Make one full worker pass now: clusters, learned weights and editions."""
    from broadsheet.server.worker.runs import run_now

    with newsroom(db) as room, progress_bars() as progress:
        run = run_now(room.mirror, clusters, seed, scheduler, progress)
    show(run, as_json, reports.run)


@app.command()
def runs(
    run: Annotated[int | None, typer.Argument(help="Show this run's whole report.")] = None,
    restore: Annotated[bool, typer.Option("--restore", help="Serve that run's clusters again.")] = False,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """List the worker's runs, show one, or go back to one."""
    from broadsheet.server.newsroom.status import kept_run, kept_runs
    from broadsheet.server.worker import runs

    if restore:
        if run is None:
            raise typer.BadParameter("name the run to go back to", param_hint="RUN")
        with newsroom(db) as room, progress_bars() as progress:
            restored = runs.restore(room.mirror, run, progress)
        return show(restored, as_json, reports.run)
    with opened(db) as database:
        if run is None:
            return show(kept_runs(database), as_json, reports.runs)
        return show(kept_run(database, run), as_json, reports.run_in_full)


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
        typer.Option(metavar="M", help="cosine, euclidean, scaled_euclidean, manhattan, jaccard or hamming."),
    ] = None,
    vectors: Annotated[
        str | None, typer.Option(metavar="KIND", help="Make the vectors again: tfidf, bow or encoder.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="The encoder's name on the Hugging Face Hub, or its folder.")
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
        weights=_weights(weights),
        recall=recall,
        alpha=alpha,
        tables=tables,
        bits=bits,
        probes=probes,
    )
    with newsroom(db) as room, progress_bars() as progress:
        result = reindex(room.mirror, change, progress)
    show(result, as_json, reports.audit)
    if not as_json:
        say("Switched to it." if result.passed else "Not switched: the old index goes on serving.")
    raise typer.Exit(0 if result.passed else 1)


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
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Measure the index's recall and speed against FAISS flat search. Exits 1 below the target."""
    from broadsheet.client import Client

    with progress_bars() as progress:
        progress("auditing", 0, None)
        if server:
            with Client(server) as client:
                result = client.audit(queries=queries, k=k)
        else:
            with newsroom(db) as room:
                result = room.auditor.audit(queries, k)
    show(result, as_json, reports.audit)
    raise typer.Exit(0 if result.passed else 1)


@app.command()
def configure(
    budget: Annotated[
        int | None, typer.Option(metavar="N", help="The most editions to choose; at first 64.")
    ] = None,
    variety: Annotated[
        float | None, typer.Option(help="How strongly lists spread their topics, from 0 (not at all) to 1.")
    ] = None,
    max_age_hours: Annotated[float | None, typer.Option(help="Serve nothing older; 0 for no limit.")] = None,
    keep_expired_hours: Annotated[
        float | None, typer.Option(help="Delete articles this long after they expire; 0 keeps them.")
    ] = None,
    keep_events_days: Annotated[
        float | None, typer.Option(help="Delete events at this age; 0 keeps them.")
    ] = None,
    keep_runs_days: Annotated[
        float | None, typer.Option(help="Delete earlier runs at this age; 0 keeps the last 20.")
    ] = None,
    backup_folder: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Where backups go that name no file; '' for nowhere.")
    ] = None,
    db: Db = DEFAULT_DB,
    as_json: Json = False,
) -> None:
    """Show the site's settings, or change them for every process."""
    from broadsheet.model import Settings
    from broadsheet.server.newsroom import settings

    change = Settings(
        budget=budget,
        variety=variety,
        max_age_hours=max_age_hours,
        keep_expired_hours=keep_expired_hours,
        keep_events_days=keep_events_days,
        keep_runs_days=keep_runs_days,
        backup_folder=backup_folder,
    )
    with opened(db) as database:
        show(settings.update(database, change, local=True), as_json, reports.settings)
