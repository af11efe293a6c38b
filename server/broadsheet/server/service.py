"""A running broadsheet: the newsroom, its gRPC server, and the worker beside them."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from broadsheet.model.records import Clock, now
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.rpc.handlers import Handlers
from broadsheet.server.rpc.server import RpcServer
from broadsheet.server.worker.process import WorkerProcess
from broadsheet.storage import Database

log = logging.getLogger(__name__)


@contextmanager
def serving(
    database: Database,
    host: str = "127.0.0.1",
    port: int = 0,
    *,
    worker: bool = True,
    scheduler: str | None = None,
    clock: Clock = now,
) -> Iterator[str]:
    """Serves until the block ends, and gives the address. Port 0 takes any free one."""
    with ExitStack() as stack:
        server = RpcServer(host, port)
        for warning in database.warnings():
            log.warning(warning)
        if worker:
            stack.callback(WorkerProcess(database.url, scheduler).stop)
        newsroom = stack.enter_context(Newsroom(database, clock))
        newsroom.start()
        server.start(Handlers(newsroom, scheduler))
        stack.callback(server.stop)
        log.info("serving %s on %s", database.name, server.address)
        yield server.address
