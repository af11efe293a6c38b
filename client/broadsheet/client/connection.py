"""A channel to one server: keys, TLS, deadlines, retries, paging, streams, and errors as exceptions."""

import random
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import grpc

from broadsheet.model.errors import BroadsheetError, InvalidArgument, Unavailable
from broadsheet.wire import METHODS, Backlog, decode, encode

File: TypeAlias = str | PathLike[str]

OPTIONS = [
    ("grpc.enable_retries", 0),  # gRPC's own would leave out any request over 256 KiB
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # or a new client would inherit an older one's back-off
]
#: The seconds between tries. Every write is safe to repeat: puts and deletes by nature, events by their ids.
PAUSES = (0.1, 0.2, 0.4, 0.8)
#: A stream has no caller waiting on it, so it holds on through a server's restart.
STREAM_PAUSES = (*PAUSES, *[1.0] * 30)
#: A stream is opened afresh this often, so that each can have a deadline.
STREAM_SECONDS = 60
_UNACKNOWLEDGED = 4 << 20  # bytes
# A server that is stopping cancels the calls that it has not begun.
_ERRORS = {kind.code: kind for kind in BroadsheetError.__subclasses__()} | {"CANCELLED": Unavailable}


def credentials(
    tls: bool, ca: File | None, certificate: File | None, private_key: File | None
) -> grpc.ChannelCredentials | None:
    """None for a plain connection."""
    if (certificate is None) != (private_key is None):
        raise InvalidArgument("certificate: give it together with private_key")
    files = [None if file is None else Path(file).read_bytes() for file in (ca, private_key, certificate)]
    return grpc.ssl_channel_credentials(*files) if tls or ca or certificate else None


def headers(key: str | None) -> tuple[tuple[str, str], ...]:
    if not key:
        return ()
    if not ((key := key.strip()).isascii() and key.isprintable()):  # gRPC's own error would show it
        raise InvalidArgument("key: holds a character that no key has")
    return (("authorization", f"Bearer {key}"),)


def pause_or_raise(address: str, error: grpc.RpcError, pauses: Iterator[float], left: float) -> float:
    """The seconds to wait before another try, with `left` to the deadline. Raises if there is to be none."""
    kind = _ERRORS.get(error.code().name, BroadsheetError)
    if kind is not Unavailable:
        raise kind(error.details()) from None
    if (pause := next(pauses, left)) >= left:
        raise Unavailable(f"{address} is unavailable: {error.details()}") from None
    return pause * random.uniform(0.7, 1)  # so that many clients do not come back together


class Connection:
    """Makes calls by their RPC's name, with requests and replies as dicts of records."""

    def __init__(self, address: str, key: str | None, secured: grpc.ChannelCredentials | None) -> None:
        self._address, self._headers = address, headers(key)
        channel: Any = (
            grpc.secure_channel(address, secured, OPTIONS)
            if secured
            else grpc.insecure_channel(address, OPTIONS)
        )
        self._stubs = {
            name: (channel.stream_stream if method.streaming else channel.unary_unary)(
                method.path, None, method.response.FromString, _registered_method=True
            )
            for name, method in METHODS.items()
        }
        self.close: Callable[[], None] = channel.close

    def call(self, name: str, timeout: float, /, **fields: Any) -> Any:
        request, deadline, pauses = _encoded(name, fields), time.monotonic() + timeout, iter(PAUSES)
        while True:
            try:
                return decode(self._stubs[name](request, deadline - time.monotonic(), self._headers))
            except grpc.RpcError as error:
                time.sleep(pause_or_raise(self._address, error, pauses, deadline - time.monotonic()))

    def pages(self, name: str, timeout: float, items: str, /, **fields: Any) -> Iterator[Any]:
        """Everything in a paged list; `items` names the reply's field."""
        token = ""
        while True:
            reply = self.call(name, timeout, page_size=1000, page_token=token, **fields)
            yield from reply[items]
            if not (token := reply["next_page_token"]):
                return

    def stream(self, name: str, timeout: float, requests: Iterable[dict[str, Any]]) -> Iterator[Any]:
        """The replies, each of which acknowledges some `batches`. After a break, the rest are sent again."""
        pauses = iter(STREAM_PAUSES)
        with closing(Backlog((_encoded(name, fields) for fields in requests), _UNACKNOWLEDGED)) as backlog:
            while backlog.held():
                sending = backlog.following(backlog.released, time.monotonic() + STREAM_SECONDS)
                replies = self._stubs[name](sending, STREAM_SECONDS + timeout, self._headers)
                try:
                    for reply in replies:
                        backlog.release(reply.batches)
                        pauses = iter(STREAM_PAUSES)
                        yield decode(reply)
                except grpc.RpcError as error:
                    time.sleep(pause_or_raise(self._address, error, pauses, timeout))
                finally:
                    replies.cancel()


def _encoded(name: str, fields: dict[str, Any]) -> bytes:
    return encode(METHODS[name].request, fields).SerializeToString()
