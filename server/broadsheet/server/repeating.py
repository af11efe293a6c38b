"""Background threads that outlast their failures."""

import logging
import threading
from collections.abc import Callable

from broadsheet.model.errors import BroadsheetError

log = logging.getLogger(__name__)


class Repeating:
    """Calls `step` on its own thread, `seconds` after the last call ended, until it is stopped."""

    def __init__(self, name: str, seconds: float, step: Callable[[], object]) -> None:
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._loop, args=(seconds, step), name=name, daemon=True)
        self._thread.start()

    def _loop(self, seconds: float, step: Callable[[], object]) -> None:
        trouble = None
        while not self._stopping.wait(seconds):
            try:
                step()
            except Exception as error:
                if str(error) != trouble:  # an outage is logged once, not at every try
                    unforeseen = not isinstance(error, BroadsheetError)
                    log.error("%s failed: %s", self._thread.name, error, exc_info=unforeseen)
                trouble = str(error)
            else:
                if trouble is not None:
                    log.info("%s works again", self._thread.name)
                trouble = None

    def stop(self, wait: float | None = None) -> None:
        """Waits for a step under way, for at most `wait` seconds if that is given."""
        self._stopping.set()
        self._thread.join(wait)
