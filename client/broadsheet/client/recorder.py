"""Recording events from a web server without holding up a page."""

import inspect
import logging
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from broadsheet.client.client import Client
from broadsheet.model import Event
from broadsheet.model.errors import InvalidArgument
from broadsheet.model.records import new_event_id, now

log = logging.getLogger(__name__)

_BATCH = 5000


class Recorder:
    """Holds events, and sends them in batches from its own thread, at least every `seconds`.

    While the server is away it keeps up to `capacity` events and tries again; none counts twice. Events
    past that, and any that the server refuses, are logged and counted in `dropped`. What is still held when
    the process dies is lost, so close it on the way out. In a server that forks, make it after the fork.
    """

    def __init__(self, client: Client, *, seconds: float = 0.5, capacity: int = 100_000) -> None:
        if inspect.iscoroutinefunction(client.record):  # nothing would await its calls
            raise InvalidArgument("client: pass a Client, even under asyncio; a Recorder has its own thread")
        self.dropped = 0
        self._client, self._seconds, self._capacity = client, seconds, capacity
        self._held: list[Event] = []
        self._changed, self._wake = threading.Condition(), threading.Event()
        self._done = 0  # events that have left `_held`
        self._closed = self._overflowing = False
        threading.Thread(target=self._send_for_ever, name="broadsheet-recorder", daemon=True).start()

    def record(self, events: Iterable[Event]) -> None:
        """Returns at once, and raises no `BroadsheetError`."""
        # Settled now, so that a later try neither moves an event's time nor counts it again.
        new = [
            e if e.id and e.time else replace(e, id=e.id or new_event_id(), time=e.time or now())
            for e in events
        ]
        with self._changed:
            room = 0 if self._closed else self._capacity - len(self._held)
            self._held += new[:room]
            self.dropped += len(new[room:])
            first = len(new) > room and not self._overflowing
            self._overflowing |= first
        if first:
            log.warning("dropping events: the recorder is %s", "closed" if self._closed else "full")

    def flush(self, timeout: float = 10) -> bool:
        """Waits for the events recorded so far to be sent, and says whether they were in time."""
        with self._changed:
            goal = self._done + len(self._held)
            self._wake.set()
            return self._changed.wait_for(lambda: self._done >= goal, timeout)

    def close(self, timeout: float = 10) -> None:
        """Flushes, drops what was not sent in time, and stops. It leaves the client open."""
        self.flush(timeout)
        with self._changed:
            self._closed = True
            self.dropped += len(self._held)
            self._held = []
        self._wake.set()
        if self.dropped:
            log.warning("%d events were dropped", self.dropped)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _send_for_ever(self) -> None:
        failing = False
        while not self._closed:
            self._wake.wait(self._seconds)
            self._wake.clear()
            try:
                while batch := self._held[:_BATCH]:
                    self._send(batch)
                failing = self._overflowing = False
            except Exception as error:  # this thread must outlast even a client that was closed
                if not failing:
                    log.warning("holding %d events, which cannot be sent yet: %s", len(self._held), error)
                failing = True

    def _send(self, batch: list[Event]) -> None:
        """Sends the first events held. A refused batch is halved, so a bad event takes no other with it."""
        refused = 0
        try:
            self._client.record(batch)
        except InvalidArgument as error:
            if half := len(batch) // 2:
                self._send(batch[:half])
                self._send(batch[half:])
                return
            log.warning("dropped an event: %s", error)
            refused = 1
        with self._changed:
            del self._held[: len(batch)]
            self._done += len(batch)
            self.dropped += refused
            if self._closed:  # closing gave them up, but they were already on their way
                self.dropped -= len(batch)
            self._changed.notify_all()
