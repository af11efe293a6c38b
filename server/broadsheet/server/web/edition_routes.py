"""The editions' URLs, which a CDN caches."""

from flask import Blueprint, Response, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model.errors import NotFound, Unavailable
from broadsheet.server.newsroom.serving.editions import FRONT_PAGE
from broadsheet.server.newsroom.writing.succession import successor
from broadsheet.server.web import forms, guards
from broadsheet.server.web.context import site
from broadsheet.server.web.edition_formats import TYPES

editions = Blueprint("editions", __name__)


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
    try:
        printed = site().printer.get(cluster, format, limit)
    except NotFound:
        # Not permanent, because restoring a run brings its clusters back; and relative, because a CDN may
        # serve the editions under a path of its own.
        heir = edition_url(successor(site().room.mirror.view, cluster or 0), format, limit)
        return redirect(heir.rpartition("/")[2])
    except Unavailable:  # the database, which holds the metadata
        bare = site().printer.bare(cluster, limit)
        return Response(bare, content_type=TYPES[format], headers={"Cache-Control": "no-store"})
    response = Response(printed, content_type=TYPES[format])
    response.add_etag()
    return response.make_conditional(request)
