"""The gRPC server: the API, standard health checks and reflection."""

import logging
import re
import socket
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from broadsheet.model.errors import BroadsheetError, Unavailable
from broadsheet.server.rpc.handlers import Handlers
from broadsheet.wire import MAX_MESSAGE_BYTES, METHODS, Method, decode, encode

log = logging.getLogger(__name__)

THREADS = 16
GRACE_SECONDS = 10
_LONGEST_DETAILS = 600  # the status travels in a header, escaped, and headers are limited to 8 KiB
_SERVICES = sorted({method.service for method in METHODS.values()})


def _behaviour(method: Method, handle: Callable[..., dict[str, Any]]) -> Callable[[bytes, Any], bytes]:
    def answer(request: bytes, context: grpc.ServicerContext) -> bytes:
        try:
            reply = handle(**decode(method.request.FromString(request)))
            return encode(method.response, reply).SerializeToString()
        except DecodeError:
            code, details = "INVALID_ARGUMENT", f"the request is not a valid {method.request.__name__}"
        except BroadsheetError as error:
            code, details = error.code, str(error)
        except Exception:  # its text could hold SQL or stored data
            log.exception("%s failed", method.name)
            code, details = "INTERNAL", "the server failed; its log has the cause"
        context.set_code(grpc.StatusCode[code])
        context.set_details(details[:_LONGEST_DETAILS])
        return b""

    return answer


class RpcServer:
    """Takes its port when it is made, so that a clash shows before any slow start-up."""

    def __init__(self, host: str, port: int) -> None:
        """Port 0 takes any free one; `address` says which."""
        self._pool = ThreadPoolExecutor(THREADS, "rpc")
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
        self._server = grpc.server(self._pool, options=options)
        self._health = health.HealthServicer(experimental_thread_pool=ThreadPoolExecutor(2, "health"))
        name = f"[{host}]" if ":" in host else host
        try:
            # gRPC's own error names no cause.
            socket.create_server(
                (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            ).close()
            self.address = f"{name}:{self._server.add_insecure_port(f'{name}:{port}')}"
        except (OSError, RuntimeError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
            raise Unavailable(f"cannot listen on {name}:{port}: {cause}") from None

    def start(self, handlers: Handlers) -> None:
        """Begins to answer, and to report itself healthy."""
        services: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for method in METHODS.values():
            handle = getattr(handlers, re.sub(r"(?<=.)([A-Z])", r"_\1", method.name).lower())
            services[method.service][method.name] = grpc.unary_unary_rpc_method_handler(
                _behaviour(method, handle)
            )
        for service, methods in services.items():
            self._server.add_registered_method_handlers(service, methods)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        reflection.enable_server_reflection(
            [*_SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME], self._server
        )
        for service in ("", *_SERVICES):
            self._health.set(service, health_pb2.HealthCheckResponse.SERVING)
        self._server.start()

    def stop(self) -> None:
        """Lets the calls under way finish, for up to `GRACE_SECONDS`."""
        self._health.enter_graceful_shutdown()
        self._server.stop(GRACE_SECONDS).wait()
        self._pool.shutdown(cancel_futures=True)
