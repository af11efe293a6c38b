"""The client for asyncio."""

from broadsheet.client.aio.calls import AsyncCalls


class AsyncClient(AsyncCalls):
    """`Client` for asyncio, with the same arguments and calls. Make it inside the loop that will use it.

    Await each call, and use `async for` where `Client` gives an iterator. Cancelling a task cancels its
    call. In place of `record_stream`, have several `record` calls in flight.
    """


__all__ = ["AsyncClient"]
