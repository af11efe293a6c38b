"""The Flask application: its routes and its headers."""

from collections.abc import Callable

from flask import Flask, Response

from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.server.newsroom.operating.keys import Keyring
from broadsheet.server.newsroom.operating.overview import Overview
from broadsheet.server.newsroom.operating.survey import Surveyor
from broadsheet.server.web import (
    api,
    edition_routes,
    failures,
    guards,
    lookups,
    pages,
    probes,
    sessions,
    wording,
)
from broadsheet.server.web.context import Site
from broadsheet.server.web.edition_formats import Printer
from broadsheet.server.web.options import WebOptions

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
        Overview(room.database, mirror.clock),
        Surveyor(mirror),
        Printer(room, options.metadata),
    )
    sessions.install(app, options.secret)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(lookups.GLOBALS)
    for blueprint in (edition_routes.editions, api.api, probes.probes, pages.door, pages.desk):
        app.register_blueprint(blueprint)
    app.before_request(guards.check_origin)
    app.after_request(_with_headers)
    app.register_error_handler(Exception, failures.answer)
    return app


def _with_headers(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response
