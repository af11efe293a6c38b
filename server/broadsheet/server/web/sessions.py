"""Who is signed in. A browser holds a random token, never the key, which also opens the gRPC port."""

import secrets
import threading
from datetime import datetime, timedelta

from broadsheet.model.records import Clock

COOKIE = "broadsheet_desk"
SHIFT = timedelta(hours=12)
_MOST = 10_000


class Sessions:
    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._held: dict[str, tuple[str, datetime]] = {}

    def begin(self, secret: str) -> str:
        token = secrets.token_urlsafe(32)
        with self._lock:
            self._held[token] = secret, self._clock() + SHIFT
            if len(self._held) > _MOST:
                del self._held[next(iter(self._held))]
        return token

    def secret(self, token: str) -> str | None:
        """The key that a token stands for. It is checked at each use, so revoking it signs its holder out."""
        held = self._held.get(token)
        return held[0] if held and self._clock() < held[1] else None

    def end(self, token: str) -> None:
        with self._lock:
            self._held.pop(token, None)
