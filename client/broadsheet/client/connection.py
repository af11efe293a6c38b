"""A channel to one server: deadlines, retries, paging, and errors as exceptions."""

import json
from collections.abc import Iterator
from typing import Any

import grpc

from broadsheet.model.errors import BroadsheetError, Unavailable
from broadsheet.wire import METHODS, decode, encode

# Every write is safe to repeat: puts and deletes by their nature, and events by their ids.
_RETRY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_OPTIONS = [
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]})),
    ("grpc.max_receive_message_length", -1),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # or a new client would inherit an older one's back-off
]
_ERRORS = {kind.code: kind for kind in BroadsheetError.__subclasses__()}


class Connection:
    """Makes calls by their RPC's name, with requests and replies as dicts of records."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, _OPTIONS)
        self._stubs = {
            name: self._channel.unary_unary(
                method.path, method.request.SerializeToString, method.response.FromString
            )
            for name, method in METHODS.items()
        }

    def call(self, name: str, timeout: float, /, **fields: Any) -> Any:
        request = encode(METHODS[name].request, fields)
        try:
            return decode(self._stubs[name](request, timeout=timeout))
        except grpc.RpcError as error:
            kind = _ERRORS.get(error.code().name, BroadsheetError)
            where = f"{self._address} is unavailable: " if kind is Unavailable else ""
            raise kind(f"{where}{error.details()}") from None

    def pages(self, name: str, timeout: float, items: str, /, **fields: Any) -> Iterator[Any]:
        """Everything in a paged list; `items` names the reply's field."""
        token = ""
        while True:
            reply = self.call(name, timeout, page_size=1000, page_token=token, **fields)
            yield from reply[items]
            if not (token := reply["next_page_token"]):
                return

    def close(self) -> None:
        self._channel.close()
