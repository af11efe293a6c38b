"""The routes that monitoring calls."""

from flask import Blueprint, Response
from flask.typing import ResponseReturnValue

from broadsheet.server.web import guards
from broadsheet.server.web.context import site

probes = Blueprint("probes", __name__)


@probes.get("/metrics")
def metrics() -> ResponseReturnValue:
    if site().keys.open:  # a scraper with a key may use any name
        guards.check_host()
    guards.admit("read")
    return Response(site().metrics(), content_type="text/plain; version=0.0.4; charset=utf-8")


@probes.get("/ready")
def ready() -> ResponseReturnValue:
    """The port opens only once the newsroom is warm."""
    return Response("ready\n", mimetype="text/plain")
