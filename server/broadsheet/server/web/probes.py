"""The routes that monitoring calls."""

import asyncio

from broadsheet.server.web.messages import Request, Response, uncached
from broadsheet.server.web.port import Port


async def metrics(port: Port, request: Request) -> Response:
    if port.keys.open:  # a scraper with a key may use any name
        port.check_source(request)
    port.admit(request, "read")
    return uncached(await asyncio.to_thread(port.metrics), b"text/plain; version=0.0.4; charset=utf-8")


async def ready(port: Port, request: Request) -> Response:
    """A process opens the port only once it is warm."""
    return uncached(b"ready\n", b"text/plain; charset=utf-8")
