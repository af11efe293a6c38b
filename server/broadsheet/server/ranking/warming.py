"""Compiling the kernels before the first request needs them."""

import numpy as np

from broadsheet.server.clustering import Clusters
from broadsheet.server.ranking.editions.building import build_editions
from broadsheet.server.ranking.feed.pages import make_feed
from broadsheet.server.ranking.inputs import CLICK, IMPRESSION, ArticleTable, Log
from broadsheet.server.ranking.readers.profiles import profile
from broadsheet.server.ranking.scoring.model import Model


def warm() -> None:
    """Serve one tiny feed. A few seconds the first time on a machine; then numba's cache makes it quick."""
    ids, every, vectors = ["a", "b", "c"], np.ones(3, bool), np.eye(3, dtype=np.float32)
    rows = {name: row for row, name in enumerate(ids)}
    articles = ArticleTable(ids, rows, vectors, np.zeros(3, np.int32), ["news"], np.zeros(3), True)
    kinds = np.array([CLICK, CLICK, IMPRESSION])
    log = Log(np.zeros(3, np.int32), np.arange(3), kinds, np.arange(3.0), np.full(3, -1))
    clusters = Clusters(np.ones(1, np.int64), vectors[:1], np.ones(1, np.int64), spherical=True)
    editions = build_editions(articles, every, log, np.zeros(1, np.int32), clusters, Model(), 3.0)
    reader = profile(log, articles, clusters, vector=vectors[0])
    make_feed(reader, articles, editions, every, [], 3, 3.0, lambda _, k: np.arange(3)[:k])
