"""Learns the ranking model and the metric's weights from the stored events."""

from dataclasses import replace
from typing import Any

import numpy as np

from broadsheet.server import ranking
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.histories import LogBuilder
from broadsheet.server.newsroom.mirror import View
from broadsheet.server.progress import Progress
from broadsheet.server.ranking import Log, Model, Shelf
from broadsheet.server.worker.editions import recent, stored_model
from broadsheet.storage import Database, Transaction, articles, events
from broadsheet.storage.columns import Floats


def _lessons(transaction: Transaction, shelf: Shelf) -> Log:
    """Every event of the readers who made the latest ones."""
    ids = sorted(recent(transaction, shelf, ranking.LEARNING_EVENTS).readers)
    return LogBuilder(shelf, ids).add(events.of_readers(transaction, ids, impressions=True)).log()


def learn_ranking(
    database: Database, view: View, clusters: Clusters | None, seed: int, progress: Progress
) -> tuple[Model | None, dict[str, Any]]:
    """A new model if one beats the present model and trending on later events, and a report."""
    progress("learning to rank", 0, None)
    with database.read() as transaction:
        present, log = stored_model(transaction), _lessons(transaction, view.shelf)
    model, report = ranking.learn(
        view.shelf, log, clusters, present, seed=seed, progress=lambda *at: progress("learning to rank", *at)
    )
    return None if model is present else model, report


def stored_vectors(database: Database, view: View) -> Floats:
    """The shelf's vectors as they were made or given, before the space projected them."""
    vectors = np.zeros(view.shelf.vectors.shape, np.float32)
    with database.read() as transaction:
        for batch in articles.stream(transaction, view.space.id, 0, opening=0):
            for row in batch:
                if (slot := view.catalogue.slot(row.article.id, view.shelf)) is not None:
                    vectors[slot] = row.embedding.vector
    return vectors


def learn_weights(database: Database, view: View) -> Floats:
    """Weights for `scaled_euclidean`, over the vectors as they are stored."""
    shelf = replace(view.shelf, vectors=stored_vectors(database, view), spherical=False)
    with database.read() as transaction:
        log = _lessons(transaction, shelf)
    return ranking.learn_metric(shelf, log).astype(np.float32)
