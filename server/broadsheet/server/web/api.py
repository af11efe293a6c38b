"""The routes that a site and its CDN call."""

import json
from dataclasses import asdict

from flask import Blueprint, Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from google.protobuf import json_format

from broadsheet.model.errors import InvalidArgument, NotFound, Unavailable
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.editions import FRONT_PAGE
from broadsheet.server.newsroom.succession import successor
from broadsheet.server.web import forms, guards
from broadsheet.server.web.context import site
from broadsheet.server.web.printing import TYPES
from broadsheet.v1 import readers_pb2
from broadsheet.wire import decode

editions = Blueprint("editions", __name__)
api = Blueprint("api", __name__)
probes = Blueprint("probes", __name__)


@editions.before_request
def _admit() -> None:
    if not site().options.public:
        guards.check_host()
        guards.admit("read")


@editions.after_request
def _cacheable(response: Response) -> Response:
    options = site().options
    if response.status_code < 400 and "Cache-Control" not in response.headers:
        shared = options.public or site().keys.open
        # Never served stale, so that a retraction's reach has a bound.
        lifetime = f"max-age={options.max_age}, must-revalidate"
        response.headers["Cache-Control"] = f"{'public' if shared else 'private'}, {lifetime}"
    if options.public:
        response.access_control_allow_origin = "*"
    return response


def edition_url(cluster: int | None, format: str = "json", limit: int | None = None) -> str:
    return url_for("editions.edition", name=cluster or "front", format=format, limit=limit)


@editions.get("/editions.json")
def index() -> ResponseReturnValue:
    named = [(None, FRONT_PAGE), *((each.id, each.label) for each in site().room.editions.clusters())]
    response = jsonify(
        editions=[{"cluster": id, "label": label, "edition": edition_url(id)} for id, label in named]
    )
    response.add_etag()
    return response.make_conditional(request)


@editions.get("/editions/<name>.<any(json, atom):format>")
def edition(name: str, format: str) -> ResponseReturnValue:
    cluster, limit = forms.cluster(name), forms.number(request.args, "limit", int)
    if limit is not None:
        checks.between("limit", limit, 1, limits.HITS)
    try:
        printed = site().printer.get(cluster, format, limit)
    except NotFound:
        # Not a permanent redirect, because restoring a run brings its clusters back.
        return redirect(edition_url(successor(site().room.mirror.view, cluster or 0), format, limit))
    except Unavailable:  # the database, which holds the metadata
        bare = site().printer.bare(cluster, limit)
        return Response(bare, content_type=TYPES[format], headers={"Cache-Control": "no-store"})
    response = Response(printed, content_type=TYPES[format])
    response.add_etag()
    return response.make_conditional(request)


api.before_request(guards.check_host)


@api.get("/placement")
def placement() -> ResponseReturnValue:
    guards.admit("read")
    found = site().room.feeds.placement(request.args.get("reader", ""))
    return asdict(found) | {"edition": edition_url(found.cluster)}


@api.post("/events")
def events() -> ResponseReturnValue:
    """The body is RecordEventsRequest in protobuf's JSON."""
    guards.admit("write")
    try:
        body = request.get_json()
        if not isinstance(body, dict):
            raise InvalidArgument('body: must be an object such as {"events": [...]}')
        json.dumps(body, ensure_ascii=False).encode()  # JSON can spell half a character, and protobuf cannot
        message = json_format.ParseDict(body, readers_pb2.RecordEventsRequest())
    except (json_format.ParseError, RecursionError, UnicodeError) as error:
        raise InvalidArgument(f"body: {str(error).splitlines()[0][:300]}") from None
    return {"count": site().room.record(decode(message)["events"])}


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
