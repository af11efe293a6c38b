"""uvicorn's handling of one connection, with the bounds that it leaves to a proxy."""

import asyncio
import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from broadsheet.server.newsroom import limits

# Java's client and `curl --http2` offer to switch to HTTP/2, and the parser would then drop the body.
_UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.app_state = {"certified": bool(transport.get_extra_info("peercert"))}
        self._in_body, self._header_bytes, self._active = False, 0, self.loop.time()
        self._watch = self.loop.call_later(limits.SILENT_SECONDS, self._close_if_silent)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._active = self.loop.time()
        if not self._in_body:
            head, blank, rest = data.partition(b"\r\n\r\n")
            self._header_bytes += len(head)
            if self._header_bytes > limits.HEADER_BYTES:
                self.send_400_response(f"headers: are larger than the limit of {limits.HEADER_BYTES:,} bytes")
                return
            if blank and b"pgrade:" in head:
                data = _UPGRADE.sub(b"", head) + blank + rest
        super().data_received(data)

    def on_headers_complete(self) -> None:
        self._in_body, self._header_bytes = True, 0
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._in_body = False
        super().on_message_complete()

    def on_response_complete(self) -> None:
        self._active = self.loop.time()
        super().on_response_complete()

    def _close_if_silent(self) -> None:
        """uvicorn's own timer runs only from an answer to the first byte of the next request."""
        answering = self.cycle and not (self._in_body or self.cycle.response_complete)
        left = limits.SILENT_SECONDS - (0 if answering else self.loop.time() - self._active)
        if left > 0:
            self._watch = self.loop.call_later(left, self._close_if_silent)
        else:
            self.transport.abort()
