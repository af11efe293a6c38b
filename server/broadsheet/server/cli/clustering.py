"""Commands for the worker's runs."""

from typing import Annotated

import typer

from broadsheet.server.cli import reports
from broadsheet.server.cli.common import DEFAULT_DB, Db, Json, Scheduler, newsroom, opened
from broadsheet.server.cli.output import progress_bars, show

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
    from broadsheet.server.newsroom.operating.status import kept_run, kept_runs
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
