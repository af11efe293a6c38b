"""The web port: editions for a CDN, the routes that a site needs beside them, and the editors' dashboard."""

from broadsheet.server.web.options import WebOptions
from broadsheet.server.web.server import WebServer

__all__ = ["WebOptions", "WebServer"]
