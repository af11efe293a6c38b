"""Printing editions: the site's trend, times each cluster's lift, with nearness where clicks are few."""

from typing import TYPE_CHECKING

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.activity import Clicks, Showings, activity, decayed
from broadsheet.server.ranking.arrays import Floats, Ints, Mask, halved, largest, totals
from broadsheet.server.ranking.closeness import Scale, squared_distances, standardised
from broadsheet.server.ranking.exploration import NEW_FOR, TRIALS, never_rising, trial_bounds, weave
from broadsheet.server.ranking.inputs import Log, Shelf
from broadsheet.server.ranking.lift import cluster_lifts, clusters_before
from broadsheet.server.ranking.model import ARTICLE_SIGNALS, CLUSTER_SIGNALS, COLUMN, SIGNALS, Model
from broadsheet.server.ranking.press import Edition, Press, Reason
from broadsheet.server.ranking.read_next import read_next, spells
from broadsheet.server.ranking.trend import OLD_ROW, article_signals

if TYPE_CHECKING:
    from broadsheet.server.clustering import Clusters

EDITION_SIZE = 300
# Rows of the table: the articles with most going on, the newest, and those nearest the centroids.
ACTIVE, NEWEST, NEAREST = 3072, 512, 4096
# With fewer clicked articles than this, clicks alone cannot fill editions that differ.
QUIET = 1500
# Centroids are held against this many of the newest articles at most.
SEARCHED = 100_000


def print_editions(
    shelf: Shelf,
    eligible: Mask,
    log: Log,
    reader_clusters: Ints,
    clusters: "Clusters | None",
    model: Model,
    now: float,
    *,
    reader_clicks: Ints | None = None,
) -> Press:
    """The front page and one edition a cluster, from the latest `RECENT_EVENTS` timed events.

    `reader_clusters` (R,) is each log reader's cluster position: -1 for none, and -2 for an outlier, whose
    events count for nothing. `reader_clicks` (R,) is their `Tastes.clicks`; with it, each click is credited
    to the cluster that its reader was in beforehand, which makes better editions.
    """
    centroids = clusters.centroids if clusters else shelf.vectors[:0]
    reader_clusters = np.asarray(reader_clusters if len(centroids) else np.minimum(reader_clusters, -1), "i4")
    if reader_clusters.max(initial=-1) >= len(centroids):
        raise InvalidArgument("reader_clusters names a cluster that does not exist")
    clicks, showings = activity(log, reader_clusters, model.half_life)
    slots = _table_slots(shelf, eligible, clicks, showings, centroids)
    rows = np.full(len(shelf), OLD_ROW, np.int32)
    rows[slots] = np.arange(len(slots))
    clicked, vectors = rows[clicks.slots], shelf.vectors[slots]

    squares = squared_distances(centroids, vectors)
    nearness = standardised(squares)
    typical = clusters.sizes @ nearness / max(clusters.sizes.sum(), 1) if clusters else np.zeros(len(slots))
    table = halved(article_signals(shelf, slots, rows, clicks, showings, typical))
    past = spells(clicks, clicked, len(slots))

    members = reader_clusters[clicks.readers]
    if reader_clicks is not None and len(centroids):
        older = reader_clicks - np.bincount(log.readers[log.read], minlength=len(reader_clusters))
        placed = np.where(np.append(vectors.any(axis=1), False)[clicked], clicked, -1)
        between = squared_distances(centroids, centroids)
        members = clusters_before(clicks, placed, reader_clusters, older, squares.T.copy(), between)
    lift, doubt = cluster_lifts(clicks, clicked, members, shelf.sections[slots], past, len(centroids))
    # The front page is the last cluster, which has no taste of its own.
    signals = np.zeros((len(centroids) + 1, len(slots), len(CLUSTER_SIGNALS)), np.float32)
    signals[:-1, :, 0], signals[:-1, :, 1] = lift, nearness * doubt

    bounds = None
    if len(showings) and model.exploration:
        shown = (rows[showings.slots], reader_clusters[showings.readers])
        bounds = trial_bounds(showings, *shown, np.vstack([nearness, np.zeros(len(slots))]))
        bounds *= table[: len(slots), COLUMN["age"]] < np.log1p(NEW_FOR / 600)
    has_clicks = totals(clicked[clicked >= 0], None, len(slots)) > 0
    *editions, front = _editions(shelf, slots, eligible[slots], has_clicks, table, signals, bounds, model)
    return Press(
        front,
        editions,
        model,
        now,
        len(clicks),
        bool(showings.clicked.any()),
        slots,
        table,
        read_next(clicks, clicked, past, table[: len(slots), COLUMN["trend"]]),
        Scale.of(vectors[np.random.default_rng(0).permutation(len(slots))[:128]]),
    ).bind(shelf)


def _table_slots(shelf: Shelf, eligible: Mask, clicks: Clicks, showings: Showings, centroids: Floats) -> Ints:
    """The articles that this printing considers, busiest first."""
    busy = totals(clicks.slots, decayed(clicks.ages, 32), len(shelf))
    quiet = np.count_nonzero(busy[eligible]) < QUIET
    busy += totals(showings.slots, decayed(showings.ages, 32), len(shelf)) / 20
    active = np.flatnonzero(busy)
    parts = [active[shelf.best(active, busy[active], ACTIVE)], shelf.newest(eligible, NEWEST)]
    if quiet and len(centroids):
        searched = np.flatnonzero(eligible)
        searched = searched[largest(shelf.born[searched], SEARCHED)]
        searched = searched[np.argsort(-shelf.born[searched], kind="stable")]
        chunks = np.array_split(searched, len(searched) // 8192 + 1)
        nearness = standardised(np.hstack([squared_distances(centroids, shelf.vectors[c]) for c in chunks]))
        nearness -= np.linspace(0, 0.2, len(searched), dtype=np.float32)
        each = min(EDITION_SIZE, NEAREST // len(centroids))
        parts += [np.sort(searched[largest(row, each)]) for row in nearness]
    slots = np.concatenate(parts).astype(np.int32)
    return slots[np.sort(np.unique(slots, return_index=True)[1])]


def _editions(
    shelf: Shelf,
    slots: Ints,
    eligible: Mask,
    has_clicks: Mask,
    table: Floats,
    signals: Floats,
    bounds: Floats | None,
    model: Model,
) -> list[Edition]:
    rows = np.flatnonzero(eligible)
    site = np.zeros((len(rows), len(SIGNALS)), np.float32)
    site[:, : len(ARTICLE_SIGNALS)] = table[rows]
    trend = model.edition(site)
    # Newer first among equals: ages are rounded in the table, and articles may be seconds apart.
    births = np.unique(shelf.born[slots[rows]], return_inverse=True)[1]
    trend = trend.round(4).astype(np.float64) + births * 1e-9
    weights = model.edition.linear[[COLUMN[name] for name in CLUSTER_SIGNALS]]
    editions = []
    for cluster, cells in enumerate(signals):
        boost = (cells[rows] @ weights).round(4)
        order = shelf.best(slots[rows], trend + boost, EDITION_SIZE)
        codes = np.where(has_clicks[rows], Reason.TRENDING, Reason.NEWEST).astype(np.int8)
        codes[boost > 0] = Reason.EDITION
        if bounds is not None:
            hope = bounds[cluster, rows]
            hope[order[: int(1 / model.exploration)]] = 0
            trials = np.flatnonzero(hope > 1)
            trials = trials[shelf.best(slots[rows[trials]], hope[trials] + births[trials] * 1e-9, TRIALS)]
            order, codes[trials] = weave(order, trials, model.exploration), Reason.EXPLORE
        scores = never_rising((trend + boost)[order]).astype(np.float32)
        editions.append(Edition(slots[rows[order]], scores, codes[order], halved(cells[rows[order]])))
    return editions
