"""The map of the readers, and how clusters moved between runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flask import render_template
from flask.typing import ResponseReturnValue

from broadsheet.model import Run
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.operating.survey import Survey
from broadsheet.server.web import charts
from broadsheet.server.web.context import site
from broadsheet.server.web.reader_map import ReaderMap

_RUNS = 8


def audiences() -> ResponseReturnValue:
    survey, lineage = site().surveyor.latest(), site().overview.lineage(_RUNS)
    clusters = survey.clusters
    labels = {int(id): label for run, _ in lineage for id, label in run.report.get("labels", {}).items()}
    return render_template(
        "readers.html",
        survey=survey,
        map=_map(survey, clusters, lineage) if clusters else None,
        runs=[run for run, _ in lineage],
        labels=labels,
        bands=charts.bands([found for _, found in lineage]) if len(lineage) > 1 else None,
    )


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
    for at in [at for at, name in enumerate(names) if names.count(name) > 1]:
        longer = (f"{names[at]}: {term}" for term in labels[at]["terms"])
        names[at] = next((name for name in longer if name not in names), names[at])
    return names
