"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterable, Callable, Iterable
from contextlib import closing
from functools import partial

import grpc

from broadsheet.client import streaming
from broadsheet.client.aio.bridge import Bridge
from broadsheet.client.aio.calls import AsyncCalls
from broadsheet.model import Event

__all__ = ["AsyncClient"]


class AsyncClient(AsyncCalls):
    """`Client` for asyncio, with the same arguments and calls. Make it inside the loop that will use it.

    Await each call, and use `async for` where `Client` gives an iterator. Cancelling a task cancels its call,
    though over HTTP one that has been sent runs to its end.
    """

    _library = grpc.aio

    async def record_stream(
        self,
        batches: Iterable[Iterable[Event]] | AsyncIterable[Iterable[Event]],
        stored: Callable[[int], object] | None = None,
    ) -> int:
        """As `Client.record_stream`, on a thread and a connection of its own. `stored` runs in the loop."""
        bridge = Bridge()
        source = bridge.drawn(batches) if isinstance(batches, AsyncIterable) else batches
        tell = partial(bridge.call, stored) if stored else None
        with self._endpoint.channel(grpc) as channel, closing(bridge):
            return await asyncio.to_thread(
                streaming.record, self._endpoint, channel, self._write, source, tell
            )
