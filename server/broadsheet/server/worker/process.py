"""The worker and an operator's jobs, as processes apart from the one that serves."""

from collections.abc import Callable
from contextlib import closing
from multiprocessing.connection import Connection
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from broadsheet.model.errors import BroadsheetError, Conflict
from broadsheet.server import interpreter
from broadsheet.server.children import BACKGROUND, Child, stop_signal
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.storage import Database

P = ParamSpec("P")
T = TypeVar("T")


def work(_: Connection | None, location: str, scheduler: str | None) -> None:
    """Runs the worker until this process is told to stop."""
    stopping = stop_signal()
    from threadpoolctl import threadpool_limits

    from broadsheet.server.worker.schedule import Worker  # a server need not hold its libraries

    with Database(location) as database, threadpool_limits(1):
        worker = Worker(database, scheduler=scheduler)
        worker.start()
        sweeper = interpreter.sweeping()
        stopping.wait()
        sweeper.stop()
        worker.stop()


class Jobs:
    """Runs the long jobs that an operator asks a server for.

    With `apart`, each has a process of its own. That takes seconds to start, but shares neither the
    interpreter's lock nor its memory with the requests, and yields the processor to them.
    """

    def __init__(self, mirror: Mirror, scheduler: str | None, apart: bool) -> None:
        self._mirror, self.scheduler, self._apart = mirror, scheduler, apart
        self._running: set[Child] = set()
        self._stopped = False

    def run(self, job: Callable[Concatenate[Mirror, P], T], /, *given: P.args, **named: P.kwargs) -> T:
        """The result of `job(mirror, ...)`. When it returns, this server has what the job published."""
        if self._apart:
            result = cast(T, self._in_child(self._mirror.database.url, job, given, named))
        else:
            result = job(self._mirror, *given, **named)
        self._mirror.catch_up()
        return result

    def _in_child(self, *arguments: Any) -> Any:
        self._running.add(child := Child("job", BACKGROUND, _do, *arguments))
        try:
            if self._stopped:
                child.dismiss()
            outcome = child.line.recv()
        except (EOFError, OSError):
            raise Conflict("the job's process ended before it was done; see the server's log") from None
        finally:
            self._running.discard(child)
            child.stop()
        if isinstance(outcome, BroadsheetError):
            raise outcome
        return outcome

    def stop(self) -> None:
        """Abandons the jobs under way. Nothing of them is served, and their lease runs out."""
        self._stopped = True
        for child in list(self._running):
            child.dismiss()


def _do(line: Connection, location: str, job: Callable[..., Any], given: Any, named: Any) -> None:
    try:
        with Database(location) as database, closing(Mirror(database)) as mirror:
            outcome = job(mirror, *given, **named)
    except BroadsheetError as error:
        outcome = error
    line.send(outcome)
