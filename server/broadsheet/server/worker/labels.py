"""Names each cluster by what its readers open."""

import zlib
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from broadsheet.server import desk, text
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.state.mirror import View
from broadsheet.server.newsroom.state.space import document
from broadsheet.server.ranking import ArticleTable
from broadsheet.server.ranking.arrays import Floats, Mask
from broadsheet.server.worker import tastes
from broadsheet.storage import Database, Transaction, articles, audiences, reader_vectors

#: Of each cluster, the clicks of this many readers count, and the words of this many of their articles.
_READERS, _ARTICLES, _OPENING = 100, 150, 500
_NEAREST, _NEIGHBOURS = 30, 3


def describe(
    database: Database, view: View, clusters: Clusters, seed: int, now: float
) -> list[dict[str, Any]]:
    """For each cluster a label, terms, sections, and those sections' shares of its clicks.

    Labels are published, so they take no word from an article that is embargoed, withdrawn or retracted.
    """
    if not clusters:
        return []
    table = view.articles
    public = (view.eligibility.opens <= now) & (view.catalogue.expires[: len(table)] > -np.inf)
    for rule in view.eligibility.blocks:
        if desk.in_force(rule, now):
            public[view.eligibility.named(rule)] = False
    with database.read() as transaction:
        clicked = _clicked(transaction, view, clusters, public, seed)
        groups = [
            counts or _nearest(view, public, centroid, len(clusters))
            for counts, centroid in zip(clicked, clusters.centroids, strict=True)
        ]
        chosen = {id for group in groups for id in _most_opened(group, table, seed)}
        documents = {
            table.rows[article.id]: document(article)
            for article in articles.get(transaction, sorted(chosen), opening=_OPENING)
        }
    opened = [_as_documents(group, documents, table) for group in groups]
    neighbours = np.argsort(cdist(clusters.centroids, clusters.centroids), kind="stable")[
        :, 1 : _NEIGHBOURS + 1
    ]
    return [
        {
            "label": described.label,
            "terms": list(described.terms),
            "sections": list(described.sections),
            "shares": [round(share, 3) for share in described.shares] if counts else [],
        }
        for described, counts in zip(text.describe(opened, neighbours.tolist()), clicked, strict=True)
    ]


def _clicked(
    transaction: Transaction, view: View, clusters: Clusters, public: Mask, seed: int
) -> list[dict[int, int]]:
    """For each cluster, how often some of its readers read each public article, by row.

    They come in the order of the articles' ids, since rows differ between processes.
    """
    space, rows, absent = view.space, view.articles.rows, len(public)
    found = reader_vectors.of(transaction, space.id, space.dimension, tastes.sample(transaction, space))
    positions, clicked = clusters.place(found.vectors, found.clicks, found.focus), []
    for position in range(len(clusters)):
        ids = sorted(
            (found.ids[row] for row in np.flatnonzero(positions == position)), key=partial(_lot, seed)
        )[:_READERS]
        counts = audiences.reading(transaction, ids)
        clicked.append(
            {
                row: counts[id]
                for id in sorted(counts)
                if (row := rows.get(id, absent)) < absent and public[row]
            }
        )
    return clicked


def _nearest(view: View, public: Mask, centroid: Floats, clusters: int) -> dict[int, int]:
    """What stands in for the reading of a cluster that has no clicks."""
    table = view.articles
    stored = np.flatnonzero(table.vectors.any(axis=1) & public)
    distances = np.square(table.vectors[stored] - centroid).sum(axis=1)
    best = table.best(stored, -distances, min(_NEAREST, max(1, len(stored) // clusters)))
    return dict.fromkeys(stored[best].tolist(), 1)


def _lot(seed: int, id: str) -> int:
    """A random order that holds from run to run, so that a label changes only when the reading does."""
    return zlib.crc32(id.encode(), seed)


def _most_opened(group: dict[int, int], table: ArticleTable, seed: int) -> list[str]:
    best = sorted(group, key=lambda row: (-group[row], _lot(seed, table.ids[row])))
    return [table.ids[row] for row in best[:_ARTICLES]]


def _as_documents(
    group: dict[int, int], documents: dict[int, text.Document], table: ArticleTable
) -> Counter[text.Document]:
    """An article whose words were not read still counts for its section."""
    counts: Counter[text.Document] = Counter()
    unread: Counter[int] = Counter()
    for (row, count), section in zip(group.items(), table.sections[list(group)].tolist(), strict=True):
        if row in documents:
            counts[documents[row]] += count
        else:
            unread[section] += count
    names = (*table.section_names, "")  # -1 is no section
    counts.update({text.Document(section=names[code]): count for code, count in unread.items()})
    return counts
