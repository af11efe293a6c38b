"""Sending events so that none is lost or counted twice, however often the connection breaks."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import grpc

from broadsheet.client.connection import PAUSES, Endpoint, encoded
from broadsheet.client.http import HttpFailure
from broadsheet.model import Event
from broadsheet.model.records import new_event_id
from broadsheet.v1.readers_pb2 import StreamEventsResponse
from broadsheet.wire import METHODS, Backlog, listed

#: A stream is opened afresh this often, so that each can have a deadline.
STREAM_SECONDS = 60
_UNACKNOWLEDGED = 4 << 20  # bytes
_METHOD = METHODS["StreamEvents"]


def with_ids(events: Iterable[Event]) -> list[Event]:
    """The server would give an event with no id a new one at each try, and count it twice."""
    return [
        replace(event, id=new_event_id()) if isinstance(event, Event) and not event.id else event
        for event in listed("events", events)
    ]


def record(
    endpoint: Endpoint,
    channel: Any,
    timeout: float,
    batches: Iterable[Iterable[Event]],
    stored: Callable[[int], object] | None,
) -> int:
    """`Client.record_stream`, over a blocking channel. It waits `timeout` for a server that is away."""
    requests = (encoded(_METHOD.name, {"events": with_ids(events)}) for events in batches)
    count = 0
    outage: tuple[Iterator[float], float] | None = None
    with closing(Backlog(requests, _UNACKNOWLEDGED)) as backlog:
        while backlog.held():
            sending = backlog.following(backlog.released, time.monotonic() + STREAM_SECONDS)
            replies, cancel = _sent(endpoint, channel, sending, timeout)
            try:
                for reply in replies:
                    backlog.release(reply.batches)
                    count, outage = count + reply.count, None
                    if stored:
                        stored(backlog.released)
            except grpc.RpcError as error:
                if not (error is replies or isinstance(error, HttpFailure)):  # `stored` called some service
                    raise
                pauses, deadline = outage = outage or (chain(PAUSES, repeat(1.0)), time.monotonic() + timeout)
                time.sleep(endpoint.pause_or_raise(error, pauses, deadline - time.monotonic()))
            finally:
                cancel()
    return count


def _sent(
    endpoint: Endpoint, channel: Any, requests: Iterator[bytes], timeout: float
) -> tuple[Any, Callable[[], object]]:
    """The replies, and a function that gives up on them. Over HTTP, each batch is a call of RecordEvents."""
    if endpoint.is_http:
        post = endpoint.stub(channel, METHODS["RecordEvents"])
        posted = (StreamEventsResponse(count=post(request, timeout).count, batches=1) for request in requests)
        return posted, posted.close
    stub = channel.stream_stream(_METHOD.path, None, _METHOD.response.FromString)
    replies = stub(requests, STREAM_SECONDS + timeout, endpoint.headers)
    return replies, replies.cancel
