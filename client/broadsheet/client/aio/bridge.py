"""Lets a thread wait for work that has to be done in an event loop."""

import asyncio
from collections.abc import AsyncIterable, Callable, Iterator
from contextlib import suppress
from inspect import isawaitable
from typing import Any, TypeVar

T = TypeVar("T")


class Bridge:
    """Make it and close it in the loop, and use it from other threads."""

    def __init__(self) -> None:
        self._loop, self._closed = asyncio.get_running_loop(), False
        self._tasks: set[asyncio.Task[Any]] = set()

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Its result, awaited if need be. Raises what it raises, or CancelledError once this is closed."""
        return asyncio.run_coroutine_threadsafe(self._run(function, arguments), self._loop).result()

    def drawn(self, source: AsyncIterable[T]) -> Iterator[T]:
        items = aiter(source)
        with suppress(StopAsyncIteration):
            while True:
                yield self.call(items.__anext__)

    def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            task.cancel()

    async def _run(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> Any:
        if self._closed or (task := asyncio.current_task()) is None:
            raise asyncio.CancelledError
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        result = function(*arguments)
        return await result if isawaitable(result) else result
