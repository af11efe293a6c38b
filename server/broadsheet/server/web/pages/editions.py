"""The editions side by side, and one of them at length."""

from collections.abc import Container

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model import Edition, Item
from broadsheet.model.errors import NotFound
from broadsheet.server.newsroom.serving.editions import edition as edition_of
from broadsheet.server.newsroom.serving.editions import position_of
from broadsheet.server.newsroom.writing.succession import successor
from broadsheet.server.web import forms
from broadsheet.server.web.context import site

_FRONT, _LONG, _CARDS = 9, 60, 48
#: A card shows this many of an edition's first articles, and then its own from this far down.
_CARD, _LEADING, _DEPTH = 4, 2, 30
#: An article that is not this high on the front page is an edition's own.
_COMMON = 20


def front() -> ResponseReturnValue:
    """The largest clusters come first."""
    survey, mirror = site().surveyor.latest(), site().room.mirror
    view, now = mirror.view, mirror.clock().timestamp()
    page = edition_of(view, None, _COMMON, now)
    by_size = sorted(range(len(view.labels)), key=lambda at: -view.clusters.sizes[at] if view.clusters else 0)
    start = max(forms.number(request.args, "from", int) or 0, 0)
    common = {item.article.id for item in page.items}
    editions = [
        (edition_of(view, at, _DEPTH, now), view.labels[at]) for at in by_size[start : start + _CARDS]
    ]
    return render_template(
        "front.html",
        page=page,
        length=_FRONT,
        common=common,
        cards=[(each, traits, _highlights(each, common)) for each, traits in editions],
        clusters=len(by_size),
        more=start + _CARDS if start + _CARDS < len(by_size) else None,
        survey=survey,
        stored=len(view.articles),
    )


def _highlights(edition: Edition, common: Container[str]) -> list[tuple[int, Item]]:
    """(place, item), in order. On a day of big news, the first few alone are the same on every card."""
    placed = list(enumerate(edition.items, 1))
    rest = sorted(placed[_LEADING:], key=lambda pair: pair[1].article.id in common)
    return placed[:_LEADING] + sorted(rest[: _CARD - _LEADING], key=lambda pair: pair[0])


def edition(name: str) -> ResponseReturnValue:
    cluster, mirror = forms.cluster(name), site().room.mirror
    survey, view, now = site().surveyor.latest(), mirror.view, mirror.clock().timestamp()
    try:
        position = None if cluster is None else position_of(view, cluster)
    except NotFound:
        return redirect(url_for(".edition", name=successor(view, cluster or 0) or "front"))
    members = [id for id, at in zip(survey.ids, survey.positions.tolist(), strict=True) if at == position]
    return render_template(
        "edition.html",
        edition=edition_of(view, position, _LONG, now),
        traits=None if position is None else view.labels[position],
        common={item.article.id for item in edition_of(view, None, _COMMON, now).items},
        rules=view.rule_plans.covering(cluster, now),
        members=members[:8],
        survey=survey,
    )
