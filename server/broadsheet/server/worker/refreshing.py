"""The quick cadence: fresh editions from the latest events."""

import logging
from datetime import datetime

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server import ranking
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.state.eligibility import Eligibility
from broadsheet.server.newsroom.state.histories import LogBuilder
from broadsheet.server.newsroom.state.mirror import Mirror
from broadsheet.server.newsroom.state.space import Space
from broadsheet.server.ranking import NO_CLUSTER, ArticleTable, Model
from broadsheet.server.worker.tastes import SHARD
from broadsheet.storage import Database, Transaction, event_log, publications, reader_vectors, site
from broadsheet.storage.transaction import chunks

log = logging.getLogger(__name__)


def stored_model(transaction: Transaction) -> Model:
    """The ranking model being served, which is the defaults until one has been learned."""
    data = publications.data(transaction, "model")
    try:
        return Model.from_bytes(data) if data else Model()
    except InvalidArgument as error:
        log.warning("ranking by the defaults until the next run: %s", error)
        return Model()


def recent(transaction: Transaction, articles: ArticleTable, count: int) -> LogBuilder:
    """The latest timed events. Impressions are counted apart, or they would crowd the clicks out."""
    history = LogBuilder(articles).add(event_log.latest(transaction, count, impressions=False))
    return history.add(event_log.latest(transaction, count, impressions=True))


def build_editions(
    database: Database,
    space: Space,
    eligibility: Eligibility,
    clusters: Clusters | None,
    now: datetime,
    model: Model | None = None,
) -> bytes:
    """The front page and each cluster's edition, encoded to publish. With no `model`, the stored one."""
    articles = eligibility.articles
    with database.read() as transaction:
        model = model or stored_model(transaction)
        history = recent(transaction, articles, ranking.RECENT_EVENTS)
        positions = np.full(len(history.readers), NO_CLUSTER, np.int32)
        clicks = np.zeros(len(history.readers), np.int32)
        if clusters:
            for ids in chunks(list(history.readers), SHARD):
                found = reader_vectors.of(transaction, space.id, space.dimension, ids)
                rows = [history.readers[id] for id in found.ids]
                positions[rows] = clusters.place(found.vectors, found.clicks, found.focus)
                clicks[rows] = found.clicks
    eligible = eligibility.allowed(now.timestamp()).mask
    editions = ranking.build_editions(
        articles, eligible, history.log(), positions, clusters, model, now.timestamp(), reader_clicks=clicks
    )
    return editions.to_bytes(articles)


def refresh(mirror: Mirror) -> bool:
    """Publishes fresh editions for the clusters being served, unless newer ones came first.

    It needs no lease, so editions stay fresh during a long run.
    """
    view, now = mirror.catch_up(), mirror.clock()
    data = build_editions(mirror.database, view.space, view.eligibility, view.clusters, now)
    with mirror.database.write() as write:
        state, refreshed = site.get(write), publications.stamp(write, "editions")
        overtaken = refreshed is not None and refreshed.content_version > view.site.content_version
        if overtaken or (state.space, state.run) != (view.site.space, view.site.run):
            return False
        publications.publish(write, "editions", data, view.site.content_version, now)
        return True
