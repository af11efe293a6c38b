"""The web port: waitress, on threads beside the gRPC server's."""

import logging
import socket
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.newsroom.ports import cannot_listen
from broadsheet.server.web.options import WebOptions

THREADS, CONNECTIONS, BODY_BYTES = 8, 500, 16 << 20
_USUAL = WebOptions()


class WebServer:
    """Serves from when it is made until `stop`. Port 0 takes any free one; `address` says which."""

    def __init__(
        self,
        newsroom: Newsroom,
        keys: Keyring,
        host: str,
        port: int,
        options: WebOptions = _USUAL,
        metrics: Callable[[], bytes] = bytes,
    ) -> None:
        """`metrics` gives Prometheus text. Raises Unavailable if the port cannot be had."""
        # Imported here, so that the command line can name the options without loading Flask.
        from waitress.server import create_server

        from broadsheet.server.web.app import make_app

        name = f"[{host}]" if ":" in host else host
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise cannot_listen(f"{name}:{port}", error) from None
        self.address = f"{name}:{listener.getsockname()[1]}"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request waits
        self._channels: dict[int, Any] = {}
        self._server: Any = create_server(
            make_app(newsroom, keys, replace(options, names=(*options.names, host)), metrics),
            self._channels,
            sockets=[listener],
            threads=THREADS,
            connection_limit=CONNECTIONS,
            max_request_body_size=BODY_BYTES,
            asyncore_use_poll=True,
            ident="broadsheet",
        )
        self._thread = threading.Thread(target=self._server.run, name="web", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Lets the requests under way finish, for up to five seconds."""
        from waitress.wasyncore import close_all

        self._server.task_dispatcher.shutdown()
        self._server.trigger.pull_trigger(lambda: close_all(self._channels))
        self._thread.join()
