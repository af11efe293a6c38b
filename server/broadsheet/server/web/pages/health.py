"""How the index, the worker and the experiments are doing."""

from flask import render_template
from flask.typing import ResponseReturnValue

from broadsheet.server.newsroom.operating.status import kept_runs
from broadsheet.server.web import charts, guards
from broadsheet.server.web.context import site

_AUDITS, _CHART_HEIGHT = 120, 170
#: Editions older than this many seconds, with events or articles waiting, suggest that no worker runs.
_LATE = 900


def health() -> ResponseReturnValue:
    guards.admit("admin")
    room, overview = site().room, site().overview
    view, now, audits = room.mirror.view, room.mirror.clock(), overview.audits(_AUDITS)
    printed = view.refreshed
    waiting = printed is not None and printed.content_version < view.site.content_version
    return render_template(
        "health.html",
        view=view,
        eligible=int(view.eligibility.allowed(now.timestamp()).mask.sum()),
        late=waiting and printed and (now - printed.time).total_seconds() > _LATE,
        warnings=room.database.warnings(),
        audits=audits,
        chart=charts.recall(audits, _CHART_HEIGHT) if audits else None,
        runs=kept_runs(room.database),
        experiments=overview.experiments(),
        reported=overview.reported,
    )
