"""Builds another index, or another space, beside the live one, and switches only if its audit passes."""

from typing import Any

import numpy as np

from broadsheet.model import Audit, Reindex
from broadsheet.model.errors import FailedPrecondition, InvalidArgument
from broadsheet.model.records import Clock
from broadsheet.server import text
from broadsheet.server.index import KINDS, METRICS, IndexSettings
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.operating.auditing import examine
from broadsheet.server.newsroom.state.article_index import ArticleIndex
from broadsheet.server.newsroom.state.mirror import Mirror, View
from broadsheet.server.newsroom.state.space import SET_METRICS, Space
from broadsheet.server.progress import Progress, quiet
from broadsheet.server.worker import learning, spaces
from broadsheet.server.worker.lease import Lease, holding
from broadsheet.server.worker.moving import Move
from broadsheet.storage import Database, audits, readers, site
from broadsheet.storage.columns import Floats


def reindex(mirror: Mirror, change: Reindex, progress: Progress = quiet) -> Audit:
    """Gives the new index's audit. Running servers follow the switch by themselves."""
    for field, allowed in (("index", KINDS), ("metric", METRICS), ("vectors", text.VECTORISERS)):
        if getattr(change, field) is not None:
            checks.choice(field, getattr(change, field), allowed)
    with holding(mirror.database, progress) as lease:
        view = mirror.catch_up()
        choices = _index_choices(view, change)
        space = _new_space(mirror, view, change, progress)
        move = Move(lease, view.space, space, progress, mirror.clock) if space else None
        return audit_and_switch(lease, view, move, choices, progress, mirror.clock)


def audit_and_switch(
    lease: Lease, view: View, move: Move | None, choices: dict[str, Any], progress: Progress, clock: Clock
) -> Audit:
    """Builds an index of the `move`'s articles, or else the `view`'s, and serves from it if it passes."""
    catalogue, eligibility = (
        (move.catalogue, move.eligibility) if move else (view.catalogue, view.eligibility)
    )

    progress("building the index", 0, None)
    candidate = ArticleIndex(catalogue, eligibility.upcoming(clock().timestamp()), choices, 0)
    try:
        live = candidate.live
        progress("auditing", 0, None)
        audit = examine(live, catalogue.space.metric, clock())
    finally:
        candidate.close()

    version = move.switch(choices) if move and audit.passed else None
    with lease.write() as write:
        if audit.passed and not move:
            site.change(write, index_settings=choices, index_version=(version := write.version))
        audits.add(write, audit, version)
    return audit


def _index_choices(view: View, change: Reindex) -> dict[str, Any]:
    given: dict[str, Any] = {"kind": change.index, "recall": change.recall, "alpha": change.alpha}
    choices = view.site.index_settings | {name: value for name, value in given.items() if value is not None}
    for name in ("tables", "bits", "probes"):
        if getattr(change, name) is not None:
            choices[name] = getattr(change, name) or None
    metric = change.metric or view.space.metric
    IndexSettings(metric=metric.removeprefix("scaled_"), **choices)  # refuses what cannot be built
    if metric in SET_METRICS and choices.get("kind") == "kdtree" and not view.space.given:
        raise InvalidArgument("index: a KD-tree cannot search sets of terms; choose lsh, flat or auto")
    return choices


def _new_space(mirror: Mirror, view: View, change: Reindex, progress: Progress) -> Space | None:
    """The space to move to, not stored yet; None if the present one will do."""
    old, metric = view.space, change.metric or view.space.metric
    kind, scaled = change.vectors or old.record.vectors, metric == "scaled_euclidean"
    prefixes = {"query_prefix": change.query_prefix, "document_prefix": change.document_prefix}
    options = {"model": change.model or None, **prefixes}
    for name, value in options.items():
        checks.text(name, value or "", limits.URL)
        if value is not None and change.vectors != "encoder":
            raise InvalidArgument(f"{name}: goes only with vectors=encoder")
    if len(change.weights) and not scaled:
        raise InvalidArgument("weights: go only with the metric scaled_euclidean")
    if change.vectors and old.given and _holds_given_vectors(mirror.database):
        raise FailedPrecondition(
            "vectors: this site's callers supply them, and making others would lose those"
        )
    if not (change.vectors or len(change.weights) or metric != old.metric or (scaled and change.metric)):
        return None

    kept = old.given and not change.vectors
    stored = learning.stored_vectors(mirror.database, view)[view.eligibility.opens < np.inf] if kept else None
    if kind == "encoder" or (stored is not None and stored.size and stored.all()):
        check_suits_dense(metric)
    if metric == "cosine" and stored is not None and not stored.any(axis=1).all():
        raise FailedPrecondition("metric: some stored vectors are all zeros, which cosine cannot compare")

    space = Space(old.record._replace(metric=metric, weights=None), old.state)
    if change.vectors:
        if scaled and not len(change.weights):
            raise InvalidArgument(
                "metric: new vectors have no weights yet; choose another metric for this step"
            )
        record = space.record._replace(vectors=kind)
        space = spaces.fitted(mirror.database, record, progress, previous=old.state, **options)
    if not scaled:
        return space
    progress("metric weights", 0, None)
    weights = (
        _checked(change, space) if len(change.weights) else learning.learn_weights(mirror.database, view)
    )
    return Space(space.record._replace(weights=weights), space.state)


def check_suits_dense(metric: str) -> None:
    if metric in SET_METRICS:
        raise FailedPrecondition(
            f"metric: {metric} compares which features are not zero, and in these dense vectors all are; "
            "choose cosine or euclidean, or vectors made from terms (tfidf or bow)"
        )


def _holds_given_vectors(database: Database) -> bool:
    with database.read() as transaction:
        return bool(site.count(transaction, "articles")) or readers.any_given_vector(transaction)


def _checked(change: Reindex, space: Space) -> Floats:
    weights = checks.vector("weights", change.weights, space.dimension, zero=True)
    if weights.min() < 0 or not 0 < weights.max() <= limits.WEIGHT:
        raise InvalidArgument(f"weights: must each be from 0 to {limits.WEIGHT:g}, and not all 0")
    return weights
