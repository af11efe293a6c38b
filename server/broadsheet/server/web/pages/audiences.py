"""The map of the readers, how audiences moved between runs, and who is in one."""

from collections.abc import Sequence
from itertools import islice, pairwise
from typing import Any

import numpy as np
from flask import render_template, request
from flask.typing import ResponseReturnValue

from broadsheet.model import Run
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.operating.survey import Survey
from broadsheet.server.web import charts, forms
from broadsheet.server.web.context import site
from broadsheet.server.web.paging import Cut
from broadsheet.server.web.reader_map import ReaderMap

_RUNS, _MEMBERS = 8, 200


def audiences() -> ResponseReturnValue:
    survey, served = site().surveyor.latest(), site().overview.served_runs()
    cut, clusters = Cut.asked(len(served), _RUNS, "runs"), survey.clusters
    lineage = site().overview.lineage(cut.of(served))
    return render_template(
        "readers.html",
        survey=survey,
        map=_map(survey, clusters, lineage) if clusters else None,
        runs=[run for run, _ in lineage],
        relabelled={new.id: _relabelled(old, new) for new, old in pairwise(served)},
        cut=cut,
        bands=charts.bands([found for _, found in lineage]) if len(lineage) > 1 else None,
    )


def members(name: str) -> ResponseReturnValue:
    room, cluster = site().room, forms.cluster(name) or 0
    after = request.args.get("after", "")
    checks.text("after", after, limits.ID_BYTES)
    found = list(islice(room.editions.readers(cluster, after), _MEMBERS + 1))
    return render_template(
        "members.html",
        edition=room.editions.get(cluster, 1),
        members=found[:_MEMBERS],
        more=len(found) > _MEMBERS,
    )


def _relabelled(old: Run, new: Run) -> list[tuple[int, str, str]]:
    """Each cluster whose generated label changed, with both labels."""
    before, after = (run.report.get("labels", {}) for run in (old, new))
    return [(int(id), before[id], label) for id, label in after.items() if before.get(id, label) != label]


def _map(survey: Survey, clusters: Clusters, lineage: Sequence[tuple[Run, Clusters]]) -> dict[str, Any]:
    reader_map, ids = ReaderMap(clusters, survey.vectors), clusters.ids.tolist()
    trails: dict[int, list[Any]] = {id: [] for id in ids}
    sizes: dict[int, int] = {}
    for run, found in lineage:
        if not run.serving and found.centroids.shape[1] == clusters.centroids.shape[1]:
            sizes = dict(zip(found.ids.tolist(), found.sizes.tolist(), strict=True))
            for id, point in zip(sizes, reader_map.place(found.centroids), strict=True):
                trails.get(id, []).append(point)
    names = _short_names(survey.labels)
    discs = [
        {
            "id": id,
            "label": described["label"],
            "name": name,
            "size": int(clusters.sizes[at]),
            "before": sizes.get(id, 0) if sizes else None,
            "x": round(float(reader_map.centres[at, 0]), 1),
            "y": round(float(reader_map.centres[at, 1]), 1),
            "radius": round(float(reader_map.radii[at]), 1),
            "trail": charts.points([*trails[id], reader_map.centres[at]]) if trails[id] else "",
        }
        for at, (id, name, described) in enumerate(zip(ids, names, survey.labels, strict=True))
    ]
    homes = np.where(survey.positions < 0, 0, clusters.ids[survey.positions]).tolist()
    dots = zip(survey.ids, homes, reader_map.place(survey.vectors).round().astype(int).tolist(), strict=True)
    return {"discs": sorted(discs, key=lambda disc: -disc["size"]), "dots": list(dots)}


def _short_names(labels: Sequence[dict[str, Any]]) -> list[str]:
    """Each cluster's sections, and where others have the same, its first term that is not taken."""
    names = [described["label"].partition(":")[0] for described in labels]
    for at in [at for at, name in enumerate(names) if names.count(name) > 1 and name != labels[at]["label"]]:
        longer = (f"{names[at]}: {term}" for term in labels[at]["terms"])
        names[at] = next((name for name in longer if name not in names), names[at])
    return names
