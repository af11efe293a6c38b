"""The folder of a word index, which the processes of one machine share and write to in turn."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from filelock import FileLock, Timeout

log = logging.getLogger(__name__)

_LOCK = "turn.lock"


def clear(path: Path) -> None:
    """Deletes the index in a folder, during the caller's turn."""
    for file in path.iterdir():
        if file.name != _LOCK:
            file.unlink()


class Folder:
    """`path` is the one given until that proves unwritable, and from then on a temporary one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._temporary: TemporaryDirectory[str] | None = None

    @property
    def indexed(self) -> bool:
        return (self.path / "meta.json").exists()

    @contextmanager
    def turn(self, waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Makes the folder if it is missing, and locks it. `waiting` is called meanwhile, and may raise."""
        self.path.mkdir(0o700, parents=True, exist_ok=True)  # its terms could rebuild a paywalled text
        if (found := self.path.stat()).st_uid != os.geteuid():  # its owner could not read what this one wrote
            raise PermissionError(f"{self.path} belongs to the user {found.st_uid}")
        lock = FileLock(self.path / _LOCK)
        while not lock.is_locked:
            waiting()
            with suppress(Timeout):
                lock.acquire(0.2, poll_interval=0.01)
        try:
            TemporaryFile(dir=self.path).close()  # fails if the folder is read-only
            yield
        finally:
            lock.release()

    @contextmanager
    def turn_anywhere(self, waiting: Callable[[], None]) -> Iterator[None]:
        """A turn in this folder, or else in a temporary one."""
        with ExitStack() as stack:
            try:
                stack.enter_context(self.turn(waiting))
            except OSError as error:
                self._temporary = TemporaryDirectory(prefix="broadsheet-words-")
                self.path = Path(self._temporary.name)
                log.warning("keeping the word index in %s until this process ends: %s", self.path, error)
                stack.enter_context(self.turn(waiting))
            yield

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()
