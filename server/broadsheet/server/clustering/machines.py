"""Where a run's tasks execute: in this process, or on the workers of a Dask scheduler.

Every task is a pure function of its arguments and computes on one thread, so that sums are taken in
one order. That is why the result is the same anywhere, and why Dask may repeat a dead worker's tasks.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from broadsheet.model.errors import InvalidArgument

T = TypeVar("T")

_PATIENCE = 30  # Seconds to wait for a scheduler, and then for its first worker.


class Machines:
    """This process alone."""

    width = 1
    """How many tasks run at once."""

    def map(self, task: Callable[..., T], items: Sequence[Any], *shared: Any) -> list[T]:
        """`task(item, *shared)` for each item, in order."""
        return [task(item, *shared) for item in items]


class _Dask(Machines):
    def __init__(self, client: Any) -> None:
        self._client = client
        self.width = max(1, sum(client.nthreads().values()))

    def map(self, task: Callable[..., T], items: Sequence[Any], *shared: Any) -> list[T]:
        # Submitted rather than scattered: the scheduler can make it again if its holder dies.
        common = self._client.submit(_Parcel(shared).open, pure=False)
        futures = [self._client.submit(_perform, _Parcel((task, item)), common, pure=False) for item in items]
        results: list[T] = self._client.gather(futures)
        return results


class _Parcel:
    """Hides values from Dask, which searches tuples and dataclasses for tasks of its own."""

    def __init__(self, contents: tuple[Any, ...]) -> None:
        self._contents = contents

    def open(self) -> tuple[Any, ...]:
        return self._contents


def _perform(parcel: _Parcel, shared: tuple[Any, ...]) -> Any:
    task, item = parcel.open()
    with threadpool_limits(1):
        return task(item, *shared)


@contextmanager
def connect(scheduler: str | None) -> Iterator[Machines]:
    """The workers of the Dask scheduler at this address, or this process if there is none."""
    with threadpool_limits(1):
        if scheduler is None:
            yield Machines()
            return
        try:
            from distributed import Client
        except ImportError as error:
            raise InvalidArgument("a scheduler needs Dask: install broadsheet[dask]") from error
        try:
            client = Client(scheduler, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InvalidArgument(f"cannot reach the Dask scheduler at {scheduler}") from error
        with client:
            try:
                client.wait_for_workers(1, timeout=_PATIENCE)
            except TimeoutError as error:
                raise InvalidArgument(f"the Dask scheduler at {scheduler} has no workers") from error
            yield _Dask(client)
