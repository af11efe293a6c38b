"""The requests of a stream, kept until the server has acknowledged them."""

import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator

_WINDOW_BYTES, _WINDOW_REQUESTS = 4 << 20, 4096


class Outbox:
    """Draws on `requests` from its own thread, so that a source that waits holds up no acknowledgement."""

    def __init__(self, requests: Iterable[bytes]) -> None:
        #: How many requests have been acknowledged.
        self.released = 0
        self._held: deque[bytes] = deque()
        self._size, self._ended = 0, False
        self._failure: BaseException | None = None
        self._changed = threading.Condition()
        threading.Thread(target=self._fill, args=[requests], name="outbox", daemon=True).start()

    def _fill(self, requests: Iterable[bytes]) -> None:
        try:
            for request in requests:
                with self._changed:
                    self._held.append(request)
                    self._size += len(request)
                    self._changed.notify_all()
                    while not self._ended and (
                        self._size > _WINDOW_BYTES or len(self._held) > _WINDOW_REQUESTS
                    ):
                        self._changed.wait()
                    if self._ended:
                        return
        except BaseException as error:
            self._failure = error
        self.close()

    def pending(self) -> bool:
        """Waits until there is something to send, or never will be. Then raises what the source raised."""
        with self._changed:
            self._changed.wait_for(lambda: self._held or self._ended)
            if not self._held and self._failure:
                raise self._failure
            return bool(self._held)

    def sending(self, position: int, until: float) -> Iterator[bytes]:
        """The requests from `position` on, as they come, up to a time on the monotonic clock."""
        while (left := until - time.monotonic()) > 0:
            with self._changed:
                if 0 <= (at := position - self.released) < len(self._held):
                    request = self._held[at]
                elif at < 0 or self._ended:  # if it is below 0, a later stream has taken over
                    return
                else:
                    self._changed.wait(left)
                    continue
            yield request
            position += 1

    def release(self, count: int) -> None:
        with self._changed:
            self._size -= sum(len(self._held.popleft()) for _ in range(count))
            self.released += count
            self._changed.notify_all()

    def close(self) -> None:
        """Draws no more from the source."""
        with self._changed:
            self._ended = True
            self._changed.notify_all()
