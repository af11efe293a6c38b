"""Which articles may be served at a given moment. Every path asks here."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from broadsheet.model import Filter
from broadsheet.server.index import Selection
from broadsheet.server.newsroom.catalogue import Catalogue
from broadsheet.server.newsroom.facets import Demand, Mask, demand_of

_REMEMBERED = 64


class Allowed:
    """A set of slots, as a mask for ranking and as a selection for the index. Do not change the mask."""

    def __init__(self, mask: Mask) -> None:
        self.mask = mask

    @cached_property
    def selection(self) -> Selection:
        return Selection(self.mask)


class _Spell:
    """The time between one embargo's end or expiry and the next, in which the answers do not change."""

    def __init__(self, rules: "Eligibility", now: float) -> None:
        edges = np.concatenate((rules.opens, rules.closes))
        self.start = float(edges.max(initial=-math.inf, where=edges <= now))
        self.end = float(edges.min(initial=math.inf, where=edges > now))
        self.everything = everything = Allowed((rules.opens <= now) & (now < rules.closes))
        facets, born = rules.facets, rules.born

        @lru_cache(_REMEMBERED)
        def filtered(demand: Demand, since: float, until: float) -> Allowed:
            return Allowed(
                everything.mask & facets.mask(demand, len(born)) & (since <= born) & (born < until)
            )

        self.filtered = filtered


class Eligibility:
    """The rules for one shelf: not deleted, past its embargo, not expired, and not over the maximum age."""

    def __init__(self, catalogue: Catalogue, max_age_hours: float) -> None:
        self.shelf, self.version, self.max_age_hours = catalogue.shelf, catalogue.version, max_age_hours
        self.facets, self.born = facets, born = catalogue.facets, catalogue.shelf.born
        self.opens = catalogue.opens[: len(born)].copy()
        self.closes = np.minimum(catalogue.expires[: len(born)], born + (max_age_hours * 3600 or math.inf))
        self._spell: _Spell | None = None
        self._matching = lru_cache(_REMEMBERED)(lambda demand: facets.mask(demand, len(born)))

    def allowed(self, now: float, filter: Filter | None = None) -> Allowed:
        """The same object for as long as the answer holds."""
        spell = self._spell
        if spell is None or not spell.start <= now < spell.end:
            self._spell = spell = _Spell(self, now)
        if filter is None:
            return spell.everything
        since = filter.since.timestamp() if filter.since else -math.inf
        until = filter.until.timestamp() if filter.until else math.inf
        return spell.filtered(demand_of(filter), since, until)

    def upcoming(self, now: float) -> Mask:
        """The articles that may be served now or later, which are those worth indexing."""
        return np.logical_and(self.opens < math.inf, now < self.closes)

    def of_interest(self, interests: Sequence[str]) -> Mask:
        """The articles that have any of these as their section or a tag."""
        return self._matching((tuple((name, value) for value in interests for name in ("section", "tag")),))
