"""Printing editions: the site's trend, times each cluster's lift, with nearness where clicks are few."""

from typing import TYPE_CHECKING

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.arrays import Floats, Ints, Mask, halved, largest, totals
from broadsheet.server.ranking.closeness import Scale, squared_distances, standardised
from broadsheet.server.ranking.counts.activity import Clicks, Showings, activity, decayed
from broadsheet.server.ranking.counts.lift import cluster_lifts, clusters_before
from broadsheet.server.ranking.counts.read_next import periods, read_next
from broadsheet.server.ranking.counts.trend import OLD_ENTRY, article_signals
from broadsheet.server.ranking.editions.edition_set import Edition, EditionSet, Reason
from broadsheet.server.ranking.editions.exploration import NEW_FOR, TRIALS, never_rising, trial_bounds, weave
from broadsheet.server.ranking.inputs import ArticleTable, Log
from broadsheet.server.ranking.scoring.model import ARTICLE_SIGNALS, CLUSTER_SIGNALS, COLUMN, SIGNALS, Model

if TYPE_CHECKING:
    from broadsheet.server.clustering import Clusters

EDITION_SIZE = 300
# Rows of the table: the articles with most going on, the newest, and those nearest the centroids.
ACTIVE, NEWEST, NEAREST = 3072, 512, 4096
# With fewer clicked articles than this, clicks alone cannot fill editions that differ.
QUIET = 1500
# Centroids are held against this many of the newest articles at most.
SEARCHED = 100_000


def build_editions(
    articles: ArticleTable,
    eligible: Mask,
    log: Log,
    reader_clusters: Ints,
    clusters: "Clusters | None",
    model: Model,
    now: float,
    *,
    reader_clicks: Ints | None = None,
) -> EditionSet:
    """The front page and one edition a cluster, from the latest `RECENT_EVENTS` timed events.

    `reader_clusters` (R,) is each log reader's cluster position: -1 for none, and -2 for an outlier, whose
    events count for nothing. `reader_clicks` (R,) is their `Tastes.clicks`; with it, each click is credited
    to the cluster that its reader was in beforehand, which makes better editions.
    """
    centroids = clusters.centroids if clusters else articles.vectors[:0]
    reader_clusters = np.asarray(reader_clusters if len(centroids) else np.minimum(reader_clusters, -1), "i4")
    if reader_clusters.max(initial=-1) >= len(centroids):
        raise InvalidArgument("reader_clusters names a cluster that does not exist")
    clicks, showings = activity(log, reader_clusters, model.half_life)
    rows = _table_rows(articles, eligible, clicks, showings, centroids)
    entries = np.full(len(articles), OLD_ENTRY, np.int32)
    entries[rows] = np.arange(len(rows))
    clicked, vectors = entries[clicks.rows], articles.vectors[rows]

    squares = squared_distances(centroids, vectors)
    nearness = standardised(squares)
    typical = clusters.sizes @ nearness / max(clusters.sizes.sum(), 1) if clusters else np.zeros(len(rows))
    table = halved(article_signals(articles, rows, entries, clicks, showings, typical))
    past = periods(clicks, clicked, len(rows))

    members = reader_clusters[clicks.readers]
    if reader_clicks is not None and len(centroids):
        older = reader_clicks - np.bincount(log.readers[log.read], minlength=len(reader_clusters))
        placed = np.where(np.append(vectors.any(axis=1), False)[clicked], clicked, -1)
        between = squared_distances(centroids, centroids)
        members = clusters_before(clicks, placed, reader_clusters, older, squares.T.copy(), between)
    lift, doubt = cluster_lifts(clicks, clicked, members, articles.sections[rows], past, len(centroids))
    # The front page is the last cluster, which has no taste of its own.
    signals = np.zeros((len(centroids) + 1, len(rows), len(CLUSTER_SIGNALS)), np.float32)
    signals[:-1, :, 0], signals[:-1, :, 1] = lift, nearness * doubt

    bounds = None
    if len(showings) and model.exploration:
        shown = (entries[showings.rows], reader_clusters[showings.readers])
        bounds = trial_bounds(showings, *shown, np.vstack([nearness, np.zeros(len(rows))]))
        bounds *= table[: len(rows), COLUMN["age"]] < np.log1p(NEW_FOR / 600)
    has_clicks = totals(clicked[clicked >= 0], None, len(rows)) > 0
    *editions, front = _editions(articles, rows, eligible[rows], has_clicks, table, signals, bounds, model)
    return EditionSet(
        front,
        editions,
        model,
        now,
        len(clicks),
        bool(showings.clicked.any()),
        rows,
        table,
        read_next(clicks, clicked, past, table[: len(rows), COLUMN["trend"]]),
        Scale.of(vectors[np.random.default_rng(0).permutation(len(rows))[:128]]),
    ).bind(articles)


def _table_rows(
    articles: ArticleTable, eligible: Mask, clicks: Clicks, showings: Showings, centroids: Floats
) -> Ints:
    """The articles that this refresh considers, busiest first."""
    busy = totals(clicks.rows, decayed(clicks.ages, 32), len(articles))
    quiet = np.count_nonzero(busy[eligible]) < QUIET
    busy += totals(showings.rows, decayed(showings.ages, 32), len(articles)) / 20
    active = np.flatnonzero(busy)
    parts = [active[articles.best(active, busy[active], ACTIVE)], articles.newest(eligible, NEWEST)]
    if quiet and len(centroids):
        searched = np.flatnonzero(eligible)
        searched = searched[largest(articles.born[searched], SEARCHED)]
        searched = searched[np.argsort(-articles.born[searched], kind="stable")]
        chunks = np.array_split(searched, len(searched) // 8192 + 1)
        nearness = standardised(
            np.hstack([squared_distances(centroids, articles.vectors[c]) for c in chunks])
        )
        nearness -= np.linspace(0, 0.2, len(searched), dtype=np.float32)
        each = min(EDITION_SIZE, NEAREST // len(centroids))
        parts += [np.sort(searched[largest(entry, each)]) for entry in nearness]
    rows = np.concatenate(parts).astype(np.int32)
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _editions(
    articles: ArticleTable,
    rows: Ints,
    eligible: Mask,
    has_clicks: Mask,
    table: Floats,
    signals: Floats,
    bounds: Floats | None,
    model: Model,
) -> list[Edition]:
    entries = np.flatnonzero(eligible)
    site = np.zeros((len(entries), len(SIGNALS)), np.float32)
    site[:, : len(ARTICLE_SIGNALS)] = table[entries]
    trend = model.edition(site)
    # Newer first among equals: ages are rounded in the table, and articles may be seconds apart.
    births = np.unique(articles.born[rows[entries]], return_inverse=True)[1]
    trend = trend.round(4).astype(np.float64) + births * 1e-9
    weights = model.edition.linear[[COLUMN[name] for name in CLUSTER_SIGNALS]]
    editions = []
    for cluster, cells in enumerate(signals):
        boost = (cells[entries] @ weights).round(4)
        order = articles.best(rows[entries], trend + boost, EDITION_SIZE)
        codes = np.where(has_clicks[entries], Reason.TRENDING, Reason.NEWEST).astype(np.int8)
        codes[boost > 0] = Reason.EDITION
        if bounds is not None:
            hope = bounds[cluster, entries]
            hope[order[: int(1 / model.exploration)]] = 0
            trials = np.flatnonzero(hope > 1)
            trials = trials[
                articles.best(rows[entries[trials]], hope[trials] + births[trials] * 1e-9, TRIALS)
            ]
            order, codes[trials] = weave(order, trials, model.exploration), Reason.EXPLORE
        scores = never_rising((trend + boost)[order]).astype(np.float32)
        editions.append(Edition(rows[entries[order]], scores, codes[order], halved(cells[entries[order]])))
    return editions
