"""From a request's bytes to its handler, and back to bytes or a status."""

import logging
import re
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from time import perf_counter
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from broadsheet.model.errors import BroadsheetError, InvalidArgument, Unavailable
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.rpc.access import role_for
from broadsheet.server.rpc.gate import Gate, secret_in
from broadsheet.server.rpc.handlers import Handlers
from broadsheet.server.rpc.metrics import Metrics
from broadsheet.wire import Backlog, Method, decode, encode

log = logging.getLogger(__name__)

#: About 7,000 events. More would hold the write lock for longer, and save little.
GROUP_BYTES = 512 << 10


class Answerer:
    """Answers one RPC with the handler of the same name."""

    def __init__(self, method: Method, handlers: Handlers, gate: Gate, metrics: Metrics) -> None:
        self._method, self._gate, self._metrics = method, gate, metrics
        self._handle = getattr(handlers, re.sub(r"(?<=.)([A-Z])", r"_\1", method.name).lower())

    def unary(self, request: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            return self._reply([request])
        except Exception as error:
            self._fail(context, error)
            return b""

    def stream(
        self, keyring: Keyring, stopping: threading.Event, requests: Iterator[bytes], context: Any
    ) -> Iterator[bytes]:
        """Handles each group of requests as one."""
        secret, role = secret_in(context.invocation_metadata()), role_for(self._method.name)
        try:
            with closing(_groups(requests, stopping)) as groups:
                for group in groups:
                    keyring.admit(secret, role)  # a stream can outlast its key
                    try:
                        yield self._reply(group, batches=len(group))
                    except (InvalidArgument, DecodeError):  # those before the bad one are stored
                        yield from (self._reply([request], batches=1) for request in group)
        except Exception as error:
            self._fail(context, error)

    def _reply(self, requests: Sequence[bytes], **further: int) -> bytes:
        began, method = perf_counter(), self._method
        message = method.request()
        for request in requests:
            message.MergeFromString(request)
        reply = self._handle(**decode(message))
        if not isinstance(reply, bytes):
            reply = encode(method.response, reply | further).SerializeToString()
        self._metrics.latency(method.name).observe(perf_counter() - began)
        return reply

    def _fail(self, context: grpc.ServicerContext, error: Exception) -> None:
        name = self._method.name
        if isinstance(error, DecodeError):
            error = InvalidArgument(f"the request is not a valid {self._method.request.__name__}")
        elif not isinstance(error, BroadsheetError):  # its text could hold SQL or stored data
            log.error("%s failed", name, exc_info=error, extra={"method": name})
            error = BroadsheetError("the server failed; its log has the cause")
        log.debug("%s gave %s", name, error.code, extra={"method": name, "code": error.code})
        self._gate.fail(context, name, error)


def _groups(requests: Iterator[bytes], stopping: threading.Event) -> Generator[list[bytes], None, None]:
    """Each group is all the requests that came while the one before was being handled."""
    with closing(Backlog(requests, GROUP_BYTES)) as backlog, suppress(grpc.RpcError):  # the caller went away
        while (group := backlog.held(0.2)) is not None:
            if stopping.is_set():
                raise Unavailable("the server is stopping")
            if group:
                backlog.release(len(group))
                yield group
