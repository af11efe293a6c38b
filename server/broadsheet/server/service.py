"""A running broadsheet: the newsroom, its gRPC and web servers, and the processes beside them."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Self

from broadsheet.model.errors import FailedPrecondition, Unavailable
from broadsheet.model.records import Clock, now
from broadsheet.server import children, interpreter
from broadsheet.server.children import Child, SupervisedChild
from broadsheet.server.newsroom.newsroom import Newsroom, warm
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.repeating import Repeating
from broadsheet.server.rpc.handlers import Handlers
from broadsheet.server.rpc.listening import Listening, Tls, is_loopback, vacant
from broadsheet.server.rpc.metrics import Gathering
from broadsheet.server.rpc.server import RpcServer
from broadsheet.server.web import WebOptions, WebServer
from broadsheet.server.worker.process import Jobs, work
from broadsheet.storage import Database

log = logging.getLogger(__name__)

KEYS_SECONDS, AUDIT_SECONDS = 0.5, 2
#: With this many articles, memory matters more than the two seconds that it takes to start a process.
LARGE = 20_000


class Address(str):
    """The gRPC address, with the web port's as `web`."""

    web: str | None

    def __new__(cls, address: str, web: str | None) -> Self:
        made = super().__new__(cls, address)
        made.web = web
        return made


@contextmanager
def serving(
    database: Database,
    host: str = "127.0.0.1",
    port: int = 0,
    *,
    worker: bool = True,
    scheduler: str | None = None,
    clock: Clock = now,
    processes: int = 1,
    dedicated: bool = False,
    tls: Tls | None = None,
    allow_anonymous: bool = False,
    web_port: int | None = None,
    web_host: str | None = None,
    web: WebOptions | None = None,
) -> Iterator[Address]:
    """Serves until the block ends. Port 0 takes any free one.

    This process is the first of `processes`, which share the port. If it is `dedicated` to serving, its
    interpreter is tuned for that, and an operator's jobs run in other processes.
    """
    web_host = web_host or ("127.0.0.1" if tls else host)  # plain HTTP must not be a way round TLS
    exposed = not is_loopback(host) or (web_port is not None and not is_loopback(web_host))
    if exposed and not allow_anonymous and Keyring(database).open:
        raise FailedPrecondition(
            "host: other machines could reach this server, and the site has no API key; "
            "make one with `broadsheet key create`, or say --allow-anonymous"
        )
    listening = Listening(host, vacant(host, port), tls, processes > 1, exposed and not allow_anonymous)
    keyring = Keyring(database, required=listening.needs_key)
    for warning in database.warnings():
        log.warning(warning)
    if exposed and not tls:
        log.warning("listening beyond loopback without TLS, so keys and data travel in the clear")

    with ExitStack() as stack:
        server = RpcServer(listening, keyring)
        address = server.bind()  # before the slow start-up, so that a clash shows at once
        if web_port:
            vacant(web_host, web_port)
        others = [
            SupervisedChild(f"server {number}", 0, _serve_beside, database.url, listening, scheduler)
            for number in range(2, processes + 1)
        ]
        kept = others + (
            [SupervisedChild("worker", children.BACKGROUND, work, database.url, scheduler)] if worker else []
        )
        for child in kept:
            stack.callback(child.stop)
        room = stack.enter_context(
            _answering(server, keyring, Newsroom(database, clock), scheduler, dedicated)
        )
        for child in kept:
            stack.callback(child.dismiss)  # so that all drain at once
        for other in others:
            while other.ask(1) is None:
                if other.restarts:
                    raise Unavailable(f"the {other.name} could not start; the log has the cause")
        site = None
        if web_port is not None:
            metrics = Gathering(server.metrics, room, others, kept).text
            site = WebServer(room, keyring, web_host, web_port, web or WebOptions(), metrics)
            stack.callback(site.stop)
        log.info("serving %s on %s", database.name, address)
        yield Address(address, site.address if site else None)
        log.info("stopping")


@contextmanager
def _answering(
    server: RpcServer, keyring: Keyring, room: Newsroom, scheduler: str | None, dedicated: bool
) -> Iterator[Newsroom]:
    """Warms up, answers until the block ends, and then drains."""
    with room, ExitStack() as stack:
        if dedicated and len(room.mirror.view.articles) >= LARGE:
            _compile_apart(room.mirror.view.space.article_metric)
        room.start()
        keyring.follow()
        server.metrics.follow(room)
        for thread in (
            Repeating("following the keys", KEYS_SECONDS, keyring.follow),
            Repeating("following the audits", AUDIT_SECONDS, lambda: server.metrics.follow(room)),
        ):
            stack.callback(thread.stop, wait=1)
        if dedicated:
            stack.callback(interpreter.dedicate().stop)
        jobs = Jobs(room.mirror, scheduler, apart=dedicated)
        server.start(Handlers(room, jobs))
        stack.callback(server.stop)
        stack.callback(jobs.stop)
        yield room


def _compile_apart(metric: str) -> None:
    """Fills numba's cache from another process, since compiling leaves some 60 MB behind for good."""
    child = Child("compiler", 0, _compile, metric)
    try:
        child.process.wait()
    finally:
        child.stop()


def _compile(_: Connection, metric: str) -> None:
    warm(metric)


def _serve_beside(line: Connection, location: str, listening: Listening, scheduler: str | None) -> None:
    """A further server process. It takes its share of the connections only once it is warm."""
    with Database(location) as database:
        keyring = Keyring(database, required=listening.needs_key)
        server = RpcServer(listening, keyring)
        with _answering(server, keyring, Newsroom(database), scheduler, dedicated=True) as room:
            stopping = children.stop_signal()
            with suppress(EOFError, OSError):  # the first process is gone
                while not stopping.is_set():
                    if line.poll(0.1):
                        line.recv()
                        line.send(server.metrics.snapshot(room))
