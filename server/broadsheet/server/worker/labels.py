"""Names each cluster by what its readers open."""

from typing import Any

import numpy as np

from broadsheet.server import desk, text
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.state.histories import LogBuilder
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.server.newsroom.state.space import document
from broadsheet.server.worker import tastes
from broadsheet.storage import Database, articles, event_log, reader_vectors

_READERS, _ARTICLES, _OPENING = 100, 300, 500
_NEAREST = 30


def describe(
    database: Database, view: View, clusters: Clusters, seed: int, now: float
) -> list[dict[str, Any]]:
    """A label, terms and sections for each cluster. One with no clicks goes by the articles nearest it.

    Labels are published, so they take no word from an article that is under embargo or blocked for everybody.
    """
    if not clusters:
        return []
    random, article_table, groups = np.random.default_rng(seed), view.articles, []
    public = view.eligibility.opens <= now
    for rule in view.eligibility.blocks:
        if desk.in_force(rule, now):
            public[view.eligibility.named(rule)] = False
    stored = np.flatnonzero(article_table.vectors.any(axis=1) & public)
    with database.read() as transaction:
        found = reader_vectors.of(
            transaction, view.space.id, view.space.dimension, tastes.sample(transaction, view.space)
        )
        positions = clusters.place(found.vectors, found.clicks, found.focus)
        for position, centroid in enumerate(clusters.centroids):
            ids = [
                found.ids[row] for row in random.permutation(np.flatnonzero(positions == position))[:_READERS]
            ]
            history = (
                LogBuilder(article_table).add(event_log.of_readers(transaction, ids, impressions=False)).log()
            )
            rows = history.articles[history.read & public[history.articles]]
            if not len(rows):
                distances = np.square(article_table.vectors[stored] - centroid).sum(axis=1)
                rows = stored[
                    article_table.best(
                        stored, -distances, min(_NEAREST, max(1, len(stored) // len(clusters)))
                    )
                ]
            names = sorted(
                article_table.ids[article_row] for article_row in rows
            )  # rows differ between processes
            names = list(dict.fromkeys(names[at] for at in random.permutation(len(names))))[:_ARTICLES]
            opened = sorted(
                articles.get(transaction, names, opening=_OPENING), key=lambda article: article.id
            )
            groups.append([document(article) for article in opened])
    return [
        {"label": described.label, "terms": list(described.terms), "sections": list(described.sections)}
        for described in text.describe(groups)
    ]
