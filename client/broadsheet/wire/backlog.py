"""The requests of a stream, read ahead within a bound. Both ends keep one."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

_UPKEEP = 64  # bytes; an empty request takes room too


class Backlog:
    """Draws on `requests` from its own thread, and holds them until they are released."""

    def __init__(self, requests: Iterable[bytes], room: int) -> None:
        """It stops drawing while it holds `room` bytes."""
        #: How many requests have been released.
        self.released = 0
        self._held: deque[bytes] = deque()
        self._room, self._ended = room, False
        self._failure: BaseException | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._fill, args=[requests], name="backlog", daemon=True).start()

    def _fill(self, requests: Iterable[bytes]) -> None:
        try:
            for request in requests:
                with self._changed:
                    self._held.append(request)
                    self._room -= len(request) + _UPKEEP
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._room > 0 or self._ended)
                    if self._ended:
                        return
        except BaseException as error:
            self._failure = error
        self.close()

    def held(self, seconds: float | None = None) -> list[bytes] | None:
        """Waits up to `seconds` for a request, and gives all that it holds.

        When no more will come it gives None, or raises what the source raised.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._held or self._ended, seconds)
            if self._held or not self._ended:
                return list(self._held)
        if self._failure:
            raise self._failure
        return None

    def following(self, position: int, until: float) -> Iterator[bytes]:
        """The requests from `position` on, as they come, up to a time on the monotonic clock."""
        while (left := until - time.monotonic()) > 0:
            with self._changed:
                if 0 <= (at := position - self.released) < len(self._held):
                    request = self._held[at]
                elif at < 0 or self._ended:  # if it is below 0, a later follower has taken over
                    return
                else:
                    self._changed.wait(left)
                    continue
            yield request
            position += 1

    def release(self, count: int) -> None:
        """Drops the oldest `count`."""
        with self._changed:
            self._room += sum(len(self._held.popleft()) + _UPKEEP for _ in range(count))
            self.released += count
            self._changed.notify_all()

    def close(self) -> None:
        """Draws no more from the source."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()
