"""Building editions: the site's trend, times each cluster's lift, with nearness where clicks are few."""

from dataclasses import dataclass

import numpy as np

from broadsheet.server.ranking.arrays import Floats, Ints, Mask, halved, largest
from broadsheet.server.ranking.closeness import Scale, standardised
from broadsheet.server.ranking.counts.read_next import ReadNext
from broadsheet.server.ranking.counts.site import SiteCounts
from broadsheet.server.ranking.counts.trend import BLANKS
from broadsheet.server.ranking.editions.edition_set import Edition, EditionSet, Reason
from broadsheet.server.ranking.editions.exploration import NEW_FOR, TRIALS, never_rising, trial_bounds, weave
from broadsheet.server.ranking.inputs import ArticleTable
from broadsheet.server.ranking.scoring.model import Model
from broadsheet.server.ranking.scoring.signals import ARTICLE_SIGNALS, CLUSTER_SIGNALS, COLUMN, SIGNALS

EDITION_SIZE = 300
# Entries of the table: the articles with most going on, the newest, and those nearest the centroids.
ACTIVE, NEWEST, NEAREST = 3072, 512, 4096
# With fewer clicked articles than this, clicks alone cannot fill editions that differ.
QUIET = 1500
# Centroids are held against this many of the newest articles at most.
SEARCHED = 100_000


@dataclass(frozen=True, eq=False)
class SiteSignals:
    """What the counts say of the articles that a refresh considers. Each of those is an *entry*."""

    rows: Ints
    eligible: Mask
    clicked: Mask
    table: Floats
    """(entries + BLANKS, ARTICLE_SIGNALS)."""
    by_cluster: Floats
    """(clusters + 1, entries, CLUSTER_SIGNALS). The last is the front page, which has no taste of its own."""
    bounds: Floats | None
    """The `trial_bounds` of the new articles; None with no impressions."""
    read_next: ReadNext
    scale: Scale
    clicks: int
    has_impressions: bool


def build_editions(
    articles: ArticleTable, eligible: Mask, counts: SiteCounts, model: Model, now: float
) -> EditionSet:
    """The front page and one edition for each of the counts' clusters."""
    return editions_from(site_signals(articles, eligible, counts), articles, model, now)


def site_signals(articles: ArticleTable, eligible: Mask, counts: SiteCounts) -> SiteSignals:
    """It first advances the counts. Its cost does not grow with the events that they hold."""
    counts.advance(articles)
    rows = _entries(articles, eligible, counts)
    columns, sections = counts.columns(rows, articles), articles.sections[rows]
    nearness = standardised(counts.distances.of(articles, rows)[0].T)
    sizes = counts.clusters.sizes if counts.clusters else np.zeros(0)

    named = counts.trend.signals(columns, counts.clicks.active_since(articles.born[rows]))
    named |= counts.showings.signals(columns)
    named["section_share"] = counts.trend.section_shares(articles.sections[counts.rows], sections)
    named["typical"] = np.append(sizes @ nearness / max(sizes.sum(), 1), np.zeros(BLANKS))
    table = halved(np.stack([named[name] for name in ARTICLE_SIGNALS], axis=1, dtype=np.float32))

    shares = counts.periods.shares(columns)
    lift, doubt = counts.lifts.signals(columns, sections, shares)
    named = {"lift": lift, "nearness": nearness * doubt}
    by_cluster = np.zeros((len(sizes) + 1, len(rows), len(CLUSTER_SIGNALS)), np.float32)
    by_cluster[:-1] = np.stack([named[name] for name in CLUSTER_SIGNALS], axis=2)

    bounds, (shown, hits) = None, counts.showings.totals.tolist()
    if shown:
        nearness = np.vstack([nearness, np.zeros(len(rows))])
        bounds = trial_bounds(*counts.showings.by_cluster(columns), (hits + 1) / (shown + 20), nearness)
        bounds *= table[: len(rows), COLUMN["age"]] < np.log1p(NEW_FOR / 600)
    return SiteSignals(
        rows,
        eligible[rows],
        counts.trend.clicks[columns] > 0,
        table,
        by_cluster,
        bounds,
        counts.pairs.read_next(columns, shares, table[: len(rows), COLUMN["trend"]]),
        Scale.of(articles.vectors[rows[np.random.default_rng(0).permutation(len(rows))[:128]]]),
        len(counts.clicks),
        hits > 0,
    )


def editions_from(site: SiteSignals, articles: ArticleTable, model: Model, now: float) -> EditionSet:
    *editions, front = _editions(site, articles, model)
    tables = site.rows, site.table, site.read_next, site.scale
    return EditionSet(front, editions, model, now, site.clicks, site.has_impressions, *tables).bind(articles)


def _entries(articles: ArticleTable, eligible: Mask, counts: SiteCounts) -> Ints:
    """The rows that this refresh considers, busiest first."""
    rows = counts.rows
    clicked, shown = counts.trend.clicks[: len(rows)] > 0, counts.showings.shown()[: len(rows)]
    active = np.flatnonzero(clicked | shown)
    # Rounded, so that the order does not depend on how the sums were added up.
    busy = np.maximum(counts.trend.busy[active] + counts.showings.busy[active] / 20, 1e-9).astype(np.float32)
    parts = [rows[active[articles.best(rows[active], busy, ACTIVE)]], articles.newest(eligible, NEWEST)]
    if counts.clusters and np.count_nonzero(eligible[rows[clicked]]) < QUIET:
        searched = np.flatnonzero(eligible)
        searched = searched[largest(articles.born[searched], SEARCHED)]
        searched = searched[np.argsort(-articles.born[searched], kind="stable")]
        nearness = standardised(counts.distances.of(articles, searched)[0].T.copy())
        nearness -= np.linspace(0, 0.2, len(searched), dtype=np.float32)
        each = min(EDITION_SIZE, NEAREST // len(counts.clusters))
        parts += [np.sort(searched[largest(of_cluster, each)]) for of_cluster in nearness]
    rows = np.concatenate(parts).astype(np.int32)
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _editions(site: SiteSignals, articles: ArticleTable, model: Model) -> list[Edition]:
    entries = np.flatnonzero(site.eligible)
    rows, signals = site.rows[entries], np.zeros((len(entries), len(SIGNALS)), np.float32)
    signals[:, : len(ARTICLE_SIGNALS)] = site.table[entries]
    # Newer first among equals: ages are rounded in the table, and articles may be seconds apart.
    newer = np.unique(articles.born[rows], return_inverse=True)[1] * 1e-9
    trend = model.edition(signals).round(4).astype(np.float64) + newer
    by_cluster = site.by_cluster.take(entries, axis=1)
    weights = model.edition.linear[[COLUMN[name] for name in CLUSTER_SIGNALS]]
    boosts = np.sum([weight * by_cluster[:, :, at] for at, weight in enumerate(weights)], axis=0).round(4)
    usual = np.where(site.clicked[entries], Reason.TRENDING, Reason.NEWEST)
    reasons = np.where(boosts > 0, np.int8(Reason.EDITION), usual.astype(np.int8))
    editions = []
    for cluster, (scores, codes) in enumerate(zip(trend + boosts, reasons, strict=True)):
        order = articles.best(rows, scores, EDITION_SIZE)
        if site.bounds is not None and model.exploration:
            hope = site.bounds[cluster, entries]
            hope[order[: int(1 / model.exploration)]] = 0
            trials = np.flatnonzero(hope > 1)
            trials = trials[articles.best(rows[trials], hope[trials] + newer[trials], TRIALS)]
            order, codes[trials] = weave(order, trials, model.exploration), Reason.EXPLORE
        falling = never_rising(scores[order]).astype(np.float32)
        editions.append(Edition(rows[order], falling, codes[order], halved(by_cluster[cluster, order])))
    return editions
