"""Lets any process of one `serve` answer a scrape with the figures of all, which the first one gathers."""

import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from broadsheet.model.errors import Unavailable

_PATIENCE = 30  # seconds


@contextmanager
def offering(path: str, text: Callable[[], bytes]) -> Iterator[None]:
    """Sends `text()` to whoever connects to the Unix socket at `path`."""

    class Sender(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            self.wfile.write(text())

    with socketserver.UnixStreamServer(path, Sender) as server:
        threading.Thread(target=server.serve_forever, name="relaying metrics", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def fetch(path: str) -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(_PATIENCE)
            line.connect(path)
            return b"".join(iter(lambda: line.recv(1 << 16), b""))
    except OSError as error:
        raise Unavailable(f"the first server process does not give the metrics: {error}") from None
