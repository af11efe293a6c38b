"""The web port: every unary RPC over HTTP, editions for a CDN, and the editors' dashboard.

`server` runs `router`, which passes RPCs to `connect` and pages to the Flask `app`.
"""

from broadsheet.server.web.options import WebOptions

__all__ = ["WebOptions"]
