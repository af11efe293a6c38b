"""One reader: their memberships, their history and their feed, explained."""

from collections.abc import Sequence

from flask import render_template, request
from flask.typing import ResponseReturnValue

from broadsheet.model.desk import Explanation
from broadsheet.model.errors import NotFound
from broadsheet.server.newsroom.serving.feeds import variant_for
from broadsheet.server.web import guards
from broadsheet.server.web.context import site

_FEED, _HISTORY = 15, 30


def reader() -> ResponseReturnValue:
    room, id, asked = site().room, request.args.get("id", ""), request.args.get("article")
    try:
        stored = room.archive.reader(id)
    except NotFound:
        stored = None
    feed, answer, problem = room.explaining.feed(id, _FEED), None, None
    try:
        answer = room.explaining.article(id, asked) if asked else None
    except NotFound as error:
        problem = str(error)
    return render_template(
        "reader.html",
        id=id,
        stored=stored,
        placement=room.feeds.placement(id),
        feed=feed,
        compared=lambda found: _compared(found, feed),
        variant=variant_for(room.mirror.view, id),
        history=site().overview.history(id, _HISTORY) if guards.is_admin() else None,
        answer=answer,
        problem=problem,
    )


def _compared(found: Explanation, feed: Sequence[Explanation]) -> list[tuple[str, float, float]]:
    """Each part of a score and then the whole, with its lead on the feed's average.

    Only differences between scores mean anything: the most read article's popularity may be below zero.
    """
    own, *others = (
        {part.name: part.value for part in each.parts} | {"in all": each.score} for each in (found, *feed)
    )
    names = sorted(
        {name for parts in (own, *others) for name in parts}, key=lambda name: (name == "in all", name)
    )
    usual = {name: sum(parts.get(name, 0) for parts in others) / max(len(others), 1) for name in names}
    return [(name, own.get(name, 0), own.get(name, 0) - usual[name]) for name in names]
