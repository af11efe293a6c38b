"""Commands that run until they are stopped."""

import os
import signal
import sys
import threading
from typing import Annotated

import typer

from broadsheet.server.cli.common import DEFAULT_DB, Db, Scheduler, log_to_stderr, opened

app = typer.Typer()

Port = Annotated[int, typer.Option(min=0, max=65535, help="The gRPC port; 0 takes any free one.")]


def stop_signal() -> threading.Event:
    """Set by Ctrl-C or SIGTERM."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


@app.command()
def serve(
    port: Port = 50051,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    worker: Annotated[bool, typer.Option(help="Run the worker as a child process.")] = True,
    scheduler: Scheduler = None,
    db: Db = DEFAULT_DB,
) -> None:
    """Run the gRPC server, and the worker beside it."""
    from broadsheet.server.service import serving

    log_to_stderr()
    with opened(db) as database, serving(database, host, port, worker=worker, scheduler=scheduler) as address:
        stopping = stop_signal()
        print(f"Serving on {address}", flush=True)
        stopping.wait()


def _stop_at_end_of_input(stopping: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stopping.set()


@app.command()
def worker(
    scheduler: Scheduler = None,
    db: Db = DEFAULT_DB,
    until_input_ends: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Run the worker alone: it clusters readers and refreshes the editions as data arrives."""
    stopping = stop_signal()
    if until_input_ends:  # a server's child, which must not slow the server down or outlive it
        os.nice(5)
        threading.Thread(target=_stop_at_end_of_input, args=[stopping], daemon=True).start()
    from broadsheet.server.worker.schedule import Worker

    log_to_stderr()
    with opened(db) as database:
        background = Worker(database, scheduler=scheduler)
        background.start()
        stopping.wait()
        background.stop()
