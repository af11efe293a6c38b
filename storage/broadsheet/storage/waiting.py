"""Keeps a thread that must never wait, such as an event loop's, away from the database."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class WouldWait(Exception):
    """The work needs the database. Do it again on a thread that may wait."""


class _Thread(threading.local):
    refusal: type[Exception] | None = None


_thread = _Thread()


@contextmanager
def refused(error: type[Exception]) -> Iterator[None]:
    """Within the block, any use of the database by this thread raises `error` at once."""
    before, _thread.refusal = _thread.refusal, error
    try:
        yield
    finally:
        _thread.refusal = before


def check() -> None:
    """Call it before using the database, and before taking any lock that is held while it is used."""
    if _thread.refusal:
        raise _thread.refusal("the database does not answer in time")
