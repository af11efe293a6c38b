"""The editions side by side, one of them at length, and naming its audience."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model import Edition
from broadsheet.model.errors import Conflict, InvalidArgument, NotFound, Unavailable
from broadsheet.server.newsroom.serving.editions import edition as edition_of
from broadsheet.server.newsroom.serving.editions import position_of
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.server.newsroom.writing import naming
from broadsheet.server.newsroom.writing.succession import successor
from broadsheet.server.web import failures, forms, guards, own_stories
from broadsheet.server.web.context import site
from broadsheet.server.web.paging import Cut

_FRONT, _LONG, _CARDS, _MEMBERS = 9, 60, 48, 8


def front() -> ResponseReturnValue:
    """The largest audiences come first."""
    survey, mirror = site().surveyor.latest(), site().room.mirror
    view, now = mirror.view, mirror.clock().timestamp()
    page, editions = edition_of(view, None, None, now), _editions(view, now)
    owners = own_stories.owners(page, editions)
    by_size = sorted(zip(editions, view.labels, strict=True), key=lambda pair: -pair[0].size)
    cut = Cut.asked(len(by_size), _CARDS)
    return render_template(
        "front.html",
        page=page,
        length=_FRONT,
        owners=owners,
        listed=[(each, view.audiences.get(each.cluster or 0)) for each, _ in by_size],
        cards=[(each, traits, own_stories.highlights(each, owners)) for each, traits in cut.of(by_size)],
        cut=cut,
        survey=survey,
        stored=len(view.articles),
        now=mirror.clock(),
    )


def edition(name: str) -> ResponseReturnValue:
    return _edition(forms.cluster(name), request.args.get("called"))


def rename(name: str) -> ResponseReturnValue:
    guards.admit("admin")
    cluster, called = forms.cluster(name), request.form.get("called", "")
    if cluster is None:
        raise InvalidArgument("name: the front page is not an audience, and keeps its name")
    try:
        naming.rename(site().room.mirror, cluster, called, request.form.get("seen"))
    except NotFound:  # it has retired, and whether the name suits its successor is for the editor to say
        return _edition(cluster, called)
    except (Conflict, InvalidArgument, Unavailable) as error:
        return _edition(cluster, called, *failures.told(error))
    return redirect(url_for(".edition", name=cluster, renamed=1), 303)


def _editions(view: View, now: float) -> list[Edition]:
    return [edition_of(view, at, own_stories.DEPTH, now) for at in range(len(view.labels))]


def _edition(
    cluster: int | None, called: str | None, status: int = 200, problem: str = ""
) -> ResponseReturnValue:
    """`called` is a name that an editor has typed, and that is not saved."""
    survey, mirror = site().surveyor.latest(), site().room.mirror
    view, now = mirror.view, mirror.clock().timestamp()
    try:
        position = None if cluster is None else position_of(view, cluster)
    except NotFound:
        heir = successor(view, cluster or 0) or "front"
        return redirect(url_for(".edition", name=heir, was=cluster, called=called))
    whole = edition_of(view, position, None, now)
    members = [id for id, at in zip(survey.ids, survey.positions.tolist(), strict=True) if at == position]
    page = render_template(
        "edition.html",
        edition=whole,
        cut=Cut.asked(len(whole.items), _LONG),
        traits=None if position is None else view.labels[position],
        audience=view.audiences.get(cluster or 0),
        predecessors=[id for id, heir in view.rule_plans.successors.items() if heir == cluster],
        was=forms.number(request.args, "was", int),
        owners=own_stories.owners(edition_of(view, None, None, now), _editions(view, now)) if cluster else {},
        rules=view.rule_plans.covering(cluster, now),
        members=members[:_MEMBERS],
        survey=survey,
        called=called,
        problem=problem,
    )
    return page, status
