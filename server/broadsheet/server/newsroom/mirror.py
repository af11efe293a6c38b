"""A process's copy of what is served, which follows the database."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from broadsheet.model import Experiment
from broadsheet.model.errors import InvalidArgument
from broadsheet.model.records import Clock, now
from broadsheet.server import desk
from broadsheet.server.clustering import Clusters
from broadsheet.server.newsroom.article_index import ArticleIndex
from broadsheet.server.newsroom.catalogue import Catalogue
from broadsheet.server.newsroom.eligibility import Eligibility
from broadsheet.server.newsroom.settings import settings_of
from broadsheet.server.newsroom.space import Space
from broadsheet.server.newsroom.steering import Steering
from broadsheet.server.ranking import Press, Shelf
from broadsheet.storage import Database, Transaction, experiments, publications, rules, runs, site, successors
from broadsheet.storage.publications import Stamp
from broadsheet.storage.site import Site

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class View:
    """Everything as of one version of the database, in one space. A request uses one view throughout."""

    site: Site
    space: Space
    catalogue: Catalogue
    shelf: Shelf
    eligibility: Eligibility
    index: ArticleIndex
    #: None until a run has found some.
    clusters: Clusters | None
    #: Each cluster's label, terms and sections.
    labels: list[dict[str, Any]]
    press: Press | None
    printed: Stamp | None
    #: The experiment that is running, without its results.
    experiment: Experiment | None
    steering: Steering
    #: Changes when the rules do.
    ruled: tuple[int, int]

    @property
    def made(self) -> datetime | None:
        """When the editions were last refreshed."""
        return self.printed.time if self.printed else None


#: Told of each step from one view to the next, inside the snapshot that the new one was read from.
Listener = Callable[[Transaction, View, View], None]


class Mirror:
    """Holds the latest `view`. Reading it never waits; `catch_up` replaces it."""

    def __init__(self, database: Database, clock: Clock = now) -> None:
        self.database, self.clock = database, clock
        self.listeners: list[Listener] = []
        self._lock = threading.Lock()
        #: The latest moment, on the monotonic clock, at which the view is known to have had every write.
        self.current_at = time.monotonic()
        with database.read() as transaction:
            self.view = self._read(transaction, site.get(transaction), None)

    def catch_up(self) -> View:
        """A view with every write that was committed before this call."""
        with self._lock, self.database.read() as transaction:
            began, old, state = time.monotonic(), self.view, site.get(transaction)
            if state.version != old.site.version:
                new = self._read(transaction, state, old)
                for listener in self.listeners:
                    listener(transaction, old, new)
                self.view = new
                if new.index is not old.index:
                    old.index.close()
            self.current_at = began
            return self.view

    def _read(self, transaction: Transaction, state: Site, old: View | None) -> View:
        searching = old is not None and old.index.built
        if old and not _leads_to(old, state):
            old = None
        catalogue = old.catalogue if old else Catalogue(Space.load(transaction, state.space))
        catalogue.catch_up(transaction, state.version)
        shelf, settings = catalogue.shelf, settings_of(state)
        max_age = settings.max_age_hours or 0

        ruled = rules.stamp(transaction)
        in_order = (
            old.steering.rules if old and old.ruled == ruled else desk.by_precedence(rules.every(transaction))
        )

        if old and old.shelf is shelf and old.eligibility.max_age_hours == max_age:
            eligibility = old.eligibility if old.ruled == ruled else old.eligibility.under(in_order)
            index = old.index
        else:
            eligibility = Eligibility(catalogue, max_age).under(in_order)
            wanted = eligibility.upcoming(self.clock().timestamp())
            if old:
                index = old.index
                index.follow(wanted)
            else:
                index = ArticleIndex(catalogue, wanted, state.index_settings, state.index_version)
                if searching:  # build it now, while the old view answers
                    index.switch(state.index_settings, state.index_version)

        if old and old.site.run == state.run:
            clusters, labels, heirs = old.clusters, old.labels, old.steering.successors
        else:
            (clusters, labels), heirs = _clusters(transaction, state.run), successors.every(transaction)

        printed = publications.stamp(transaction, "editions")
        press = old.press if old and old.printed == printed else _press(transaction, shelf)
        made_from = (in_order, heirs, settings.variety or 0, eligibility, press)
        steering = old.steering if old and old.steering.made_from == made_from else Steering(*made_from)
        return View(
            state,
            catalogue.space,
            catalogue,
            shelf,
            eligibility,
            index,
            clusters,
            labels,
            press,
            printed,
            experiments.running(transaction),
            steering,
            ruled,
        )

    def close(self) -> None:
        self.view.index.close()


def _leads_to(view: View, state: Site) -> bool:
    """Whether the view's catalogue can follow on to this state, or is better loaded afresh."""
    return view.space.id == state.space and view.site.version >= state.horizon and not view.catalogue.wasteful


def _clusters(transaction: Transaction, run: int | None) -> tuple[Clusters | None, list[dict[str, Any]]]:
    found = runs.found(transaction, run) if run else None
    return (Clusters.from_bytes(found.centroids) or None, found.labels) if found else (None, [])


def _press(transaction: Transaction, shelf: Shelf) -> Press | None:
    data = publications.data(transaction, "editions")
    try:
        return Press.from_bytes(data, shelf) if data else None
    except InvalidArgument as error:
        log.warning("serving without editions until the worker refreshes them: %s", error)
        return None
