"""Runs, refreshes and feeds in time order, each knowing only its past."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from broadsheet.model.errors import FailedPrecondition
from broadsheet.server import clustering
from broadsheet.server.evaluation.baselines import (
    DEPTH,
    HALF_LIVES,
    Exact,
    Searchable,
    Trending,
    read_next_alone,
)
from broadsheet.server.evaluation.catalogue import Catalogue
from broadsheet.server.ranking import (
    ArticleTable,
    Draft,
    EditionSet,
    Log,
    Model,
    Page,
    Profile,
    learn,
    learn_metric,
    rank,
)
from broadsheet.server.ranking.arrays import NO_ROWS, Floats, Ints, Mask
from broadsheet.server.ranking.closeness import squared_distances
from broadsheet.server.ranking.feed.picks import Picks
from broadsheet.server.ranking.feed.request import Request
from broadsheet.server.ranking.feed.scorers import DEFAULTS, Reranker
from broadsheet.server.ranking.feed.signal_values import signal_values
from broadsheet.server.ranking.scoring.signals import COLUMN
from broadsheet.server.ranking.training.learning import LEARNING_EVENTS
from broadsheet.server.ranking.training.measures import CUT
from broadsheet.server.ranking.training.past import PastState, readers_at
from broadsheet.server.ranking.training.timeline import ShownList, Timeline

TRENDING = tuple(f"trending/{half_life:g}" for half_life in HALF_LIVES)
# A day with fewer new clicks than this share of those that learning reads does not earn a run.
WORTH_A_RUN = 0.02
ARRANGED = 40
# A run fits on a sample of the readers anyway.
CLUSTERED = 65_536

Arranger = Callable[[Page, ArticleTable], Ints]
"""Picks and orders rows from a feed of ARRANGED articles."""


@dataclass(frozen=True)
class Settings:
    clusters: Sequence[int | None]
    """The first is the one that the baselines and the learning use."""
    refresh: float
    rerun: float
    vectoriser: str
    metric: bool
    seed: int
    arrangers: Mapping[str, Arranger] = field(default_factory=dict)


@dataclass(eq=False)
class Predictions:
    """What each system offered. A name such as "feed@8" is for another number of clusters than the first."""

    cases: Log
    shown: list[ShownList]
    lists: dict[str, Ints] = field(default_factory=dict)
    """(cases, CUT) rows, padded with -1."""
    scores: dict[str, list[Floats]] = field(default_factory=lambda: defaultdict(list))
    """One array for each of `shown`."""
    earlier_clicks: list[int] = field(default_factory=list)
    away: list[float] = field(default_factory=list)
    """Seconds since the reader's last click: inf after history with no time, NaN after none."""
    costs: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    runs: list[dict[str, Any]] = field(default_factory=list)

    def offer(self, name: str, case: int, rows: Ints) -> None:
        if name not in self.lists:
            self.lists[name] = np.full((len(self.cases), CUT), -1, np.int32)
        self.lists[name][case, : len(rows)] = rows

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.thread_time()
        yield
        self.costs[name].append(time.thread_time() - start)


@dataclass(eq=False)
class _Service:
    """One way of running the site, from one run until the next."""

    suffix: str
    past_state: PastState
    exact: Exact


def predict(
    catalogue: Catalogue,
    timeline: Timeline,
    born: Floats,
    start: float,
    cases: Log,
    shown: list[ShownList],
    settings: Settings,
    progress: Callable[[int, int], None] | None = None,
) -> Predictions:
    """Every system's answer to each case and shown list, all of which are in time order from `start`."""
    out, model = Predictions(cases, shown), Model()
    trending = Trending(timeline.cases, len(born))
    case_turns = (cases.times - start) // settings.refresh
    list_turns = (np.array([each.time for each in shown]) - start) // settings.refresh
    services: list[_Service] = []
    last_run = -np.inf
    for turn in np.union1d(case_turns, list_turns).tolist():
        now = start + turn * settings.refresh
        due = start + (now - start) // settings.rerun * settings.rerun
        before, since = np.searchsorted(timeline.cases.times, [last_run, due])
        if not services or since - before > WORTH_A_RUN * min(since, LEARNING_EVENTS):
            services, model = _run(out, catalogue, timeline, born, due, settings, services, model)
            last_run = due
        here = range(*np.searchsorted(case_turns, [turn, turn + 1]))
        lists = shown[slice(*np.searchsorted(list_turns, [turn, turn + 1]))]
        for service in services:
            _serve(out, service, model, now, here, lists, None if service.suffix else trending, settings)
        if progress:
            progress(here.stop, len(cases))
    return out


def _run(
    out: Predictions,
    catalogue: Catalogue,
    timeline: Timeline,
    born: Floats,
    now: float,
    settings: Settings,
    previous: list[_Service],
    model: Model,
) -> tuple[list[_Service], Model]:
    """The worker's slow pass: a space, clusters and a model."""
    # Only a space that is fitted to the articles changes as they come.
    lasting = bool(previous) and (catalogue.documents is None or settings.vectoriser == "encoder")
    articles = (
        previous[0].past_state.articles
        if lasting
        else catalogue.articles(born, now, settings.vectoriser, settings.seed)
    )
    exact, services = previous[0].exact if lasting else Exact(articles), []
    for turn, count in enumerate(settings.clusters):
        suffix = f"@{count}" if turn else ""
        old = previous[turn].past_state.clusters if lasting else None
        started = time.process_time()
        clusters = _clusters_at(timeline, articles, now, count, old, settings.seed)
        out.costs[f"run{suffix}"].append(time.process_time() - started)
        out.costs[f"clusters{suffix}"].append(len(clusters))
        services.append(_Service(suffix, PastState(timeline, articles, clusters, catalogue.expires), exact))
    past = timeline.before(now)
    count = len(services[0].past_state.clusters or ())
    model, report = learn(articles, past, count, model, closes=catalogue.expires, seed=settings.seed)
    out.runs.append({"time": now, "clusters": out.costs["clusters"][-1], "learning": report})
    if settings.metric:
        try:
            weights = learn_metric(articles, past, seed=settings.seed)
        except FailedPrecondition:
            weights = np.ones(articles.vectors.shape[1], np.float32)
        scaled = replace(articles, vectors=articles.vectors * np.sqrt(weights), spherical=False)
        clusters = _clusters_at(timeline, scaled, now, settings.clusters[0], None, settings.seed)
        services.append(
            _Service("@metric", PastState(timeline, scaled, clusters, catalogue.expires), Exact(scaled))
        )
    return services, model


def _clusters_at(
    timeline: Timeline,
    articles: ArticleTable,
    now: float,
    count: int | None,
    previous: clustering.Clusters | None,
    seed: int,
) -> clustering.Clusters:
    """The clusters of a run at `now`: `count` of them, or as many as the data suggest."""
    shard = readers_at(timeline, articles, now, CLUSTERED, seed)
    return clustering.cluster_readers(
        [lambda: shard], spherical=articles.spherical, clusters=count, previous=previous, seed=seed
    ).clusters


def _serve(
    out: Predictions,
    service: _Service,
    model: Model,
    now: float,
    here: range,
    lists: list[ShownList],
    trending: Trending | None,
    settings: Settings,
) -> None:
    """One refresh and the requests that it served. With `trending`, the baselines too."""
    past_state, suffix, articles = service.past_state, service.suffix, service.past_state.articles
    allowed = past_state.eligible(now)
    with out.timing(f"refresh{suffix}"):
        editions = past_state.editions(now, model)
    if len(out.costs[f"refresh{suffix}"]) % 32 == 1:
        out.costs[f"bytes{suffix}"].append(len(editions.to_bytes(articles)))

    exact = service.exact.among(allowed)
    variants = {"feed": "learned", "editions": "edition"}
    if trending:
        variants |= {"default_weights": "default", "trending/site": "trending"}
    profiles = {case: past_state.profile(out.cases.readers[case], out.cases.times[case]) for case in here}

    def feed(case: int, limit: int, variant: str = "learned") -> Page:
        profile = profiles[case]
        draft = Draft(profile, articles, editions, allowed, (), out.cases.times[case], variant)
        draft.score(exact.unread(profile, draft.nearest_to_score()))
        return draft.page(limit, exact.unread(profile, draft.nearest_to_fill(limit)))

    for name, variant in variants.items():
        for case in here:
            with out.timing(name + suffix):
                page = feed(case, CUT, variant)
            out.offer(name + suffix, case, page.rows)
    for case in here if trending and settings.arrangers else ():
        page = feed(case, ARRANGED)
        for name, arranger in settings.arrangers.items():
            out.offer(name, case, arranger(page, articles)[:CUT])
    if trending or suffix == "@metric":
        _search(out, service, exact, profiles, allowed)
    if trending:
        _plain_lists(out, past_state, editions, profiles, allowed, trending.lists(now, articles, allowed))

    for shown in lists:
        profile = past_state.profile(shown.reader, shown.time)
        scores = {"feed": rank(profile, articles, editions, shown.rows, shown.time)}
        scores |= _plain_scores(past_state, editions, profile, shown)
        if trending:
            scores |= dict(zip(TRENDING, trending.scores[:, shown.rows], strict=True))
        for name, values in scores.items():
            out.scores[name + suffix].append(values)


def _unread(rows: Ints, profile: Profile, allowed: Mask) -> Ints:
    picks = Picks(allowed, profile.barred, CUT)
    picks.take(rows, 0, CUT)
    return picks.rows


def _search(
    out: Predictions, service: _Service, exact: Searchable, profiles: dict[int, Profile], allowed: Mask
) -> None:
    """Exact search from each reader's own vector, and from their cluster's centroid."""
    clusters = service.past_state.clusters
    own = {case: profile for case, profile in profiles.items() if profile.vector is not None}
    queries = np.array([profile.vector for profile in own.values()], np.float32)
    counts = [CUT + len(profile.barred) for profile in own.values()]
    found = dict(zip(own, exact.search(queries, counts), strict=True))
    homes = sorted({int(profile.blend[0]) for profile in own.values() if len(profile.blend)})
    around = exact.search(clusters.centroids[homes], [DEPTH] * len(homes)) if clusters else []
    for case, profile in profiles.items():
        central = around[homes.index(profile.blend[0])] if len(profile.blend) else NO_ROWS
        out.offer(f"own_vector{service.suffix}", case, _unread(found.get(case, NO_ROWS), profile, allowed))
        out.offer(f"centroid{service.suffix}", case, _unread(central, profile, allowed))


def _plain_lists(
    out: Predictions,
    past_state: PastState,
    editions: EditionSet,
    profiles: dict[int, Profile],
    allowed: Mask,
    trending: list[Ints],
) -> None:
    shared = {
        "newest": past_state.articles.newest(allowed, DEPTH),
        **dict(zip(TRENDING, trending, strict=True)),
    }
    for case, profile in profiles.items():
        for name, rows in (*shared.items(), ("read_next", read_next_alone(profile, editions))):
            out.offer(name, case, _unread(rows, profile, allowed))
        out.earlier_clicks.append(profile.clicks)
        out.away.append(out.cases.times[case] - profile.last_read if len(profile.recent) else np.nan)


def _plain_scores(
    past_state: PastState, editions: EditionSet, profile: Profile, shown: ShownList
) -> dict[str, Floats]:
    """How the simpler systems would have ordered a shown list."""
    articles, clusters = past_state.articles, past_state.clusters
    request = Request(profile, articles, editions, shown.time)
    table, vectors = (
        signal_values(request, shown.rows),
        articles.vectors[shown.rows],
    )
    scores = {
        "default_weights": Reranker(DEFAULTS.shown).of_signals(request, shown.rows, table),
        "editions": editions.model.edition(table),
        "trending/site": table[:, COLUMN["trend"]],
        "click_rate": table[:, COLUMN["click_rate"]],
        "read_next": table[:, COLUMN["next_share"]],
        "newest": np.minimum(articles.born[shown.rows], editions.built),
    }
    centroid = clusters.centroids[profile.blend[0]] if clusters and len(profile.blend) else None
    for name, query in (("own_vector", profile.vector), ("centroid", centroid)):
        scores[name] = (
            np.zeros(len(table)) if query is None else -squared_distances(vectors, query[None])[:, 0]
        )
    return scores
