"""Names each cluster by what its readers open."""

from typing import Any

import numpy as np

from broadsheet.server import desk, text
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.histories import LogBuilder
from broadsheet.server.newsroom.mirror import View
from broadsheet.server.newsroom.space import document
from broadsheet.server.worker import tastes
from broadsheet.storage import Database, articles, events, reader_vectors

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
    random, shelf, groups = np.random.default_rng(seed), view.shelf, []
    public = view.eligibility.opens <= now
    for rule in view.eligibility.blocks:
        if desk.in_force(rule, now):
            public[view.eligibility.named(rule)] = False
    stored = np.flatnonzero(shelf.vectors.any(axis=1) & public)
    with database.read() as transaction:
        found = reader_vectors.of(
            transaction, view.space.id, view.space.dimension, tastes.sample(transaction, view.space)
        )
        positions = clusters.place(found.vectors, found.clicks, found.focus)
        for position, centroid in enumerate(clusters.centroids):
            ids = [
                found.ids[row] for row in random.permutation(np.flatnonzero(positions == position))[:_READERS]
            ]
            history = LogBuilder(shelf).add(events.of_readers(transaction, ids, impressions=False)).log()
            slots = history.articles[history.read & public[history.articles]]
            if not len(slots):
                distances = np.square(shelf.vectors[stored] - centroid).sum(axis=1)
                slots = stored[
                    shelf.best(stored, -distances, min(_NEAREST, max(1, len(stored) // len(clusters))))
                ]
            names = sorted(shelf.ids[slot] for slot in slots)  # slots differ between processes
            names = list(dict.fromkeys(names[at] for at in random.permutation(len(names))))[:_ARTICLES]
            opened = sorted(
                articles.get(transaction, names, opening=_OPENING), key=lambda article: article.id
            )
            groups.append([document(article) for article in opened])
    return [
        {"label": described.label, "terms": list(described.terms), "sections": list(described.sections)}
        for described in text.describe(groups)
    ]
