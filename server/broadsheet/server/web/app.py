"""The Flask application: its routes, its headers, and how it fails."""

import logging
from collections.abc import Callable

from flask import Flask, Response, jsonify, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES

from broadsheet.model.errors import BroadsheetError, Unauthenticated
from broadsheet.server.newsroom.keys import Keyring
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.overview import Overview
from broadsheet.server.web import api, guards, pages, wording
from broadsheet.server.web.context import Site
from broadsheet.server.web.options import WebOptions
from broadsheet.server.web.printing import Printer
from broadsheet.server.web.sessions import Sessions

log = logging.getLogger(__name__)

_STATUS = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "UNAVAILABLE": 503,
}
_HEADERS = {
    # The pages have no scripts, so none may run, whatever gets into a headline.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(room: Newsroom, keys: Keyring, options: WebOptions, metrics: Callable[[], bytes]) -> Flask:
    app, mirror = Flask(__name__), room.mirror
    app.extensions["broadsheet"] = Site(
        room,
        keys,
        options,
        metrics,
        Overview(mirror),
        Printer(room, options.metadata),
        Sessions(mirror.clock),
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(wording.GLOBALS)
    for blueprint in (api.editions, api.api, api.probes, pages.door, pages.desk):
        app.register_blueprint(blueprint)
    app.before_request(guards.check_origin)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, _failure)
    return app


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _failure(error: Exception) -> ResponseReturnValue:
    """A page for a person, and JSON for a program."""
    on_page = request.blueprint in ("desk", "door") or (
        not request.blueprint and "text/html" in request.headers.get("Accept", "")
    )
    if isinstance(error, Unauthenticated) and request.blueprint == "desk":
        return redirect(
            url_for("door.sign_in", back=wording.here() if request.method == "GET" else None), 303
        )
    if isinstance(error, BroadsheetError):
        status, message = _STATUS.get(error.code, 500), str(error)
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    else:  # its text could hold SQL or stored data
        log.exception("%s failed", request.endpoint)
        status, message = 500, "the server failed; its log has the cause"
    if on_page:
        response = make_response(
            render_template("failure.html", title=HTTP_STATUS_CODES[status], message=message)
        )
    else:
        response = jsonify(error=message)
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response, status
