"""A reader's feed, their place among the clusters, and the order of a caller's own candidates."""

import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from broadsheet.model import Feed, Filter, Item, Membership, Placement, Variant
from broadsheet.model.errors import InvalidArgument
from broadsheet.server import desk, ranking
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.bookmarks import bookmark, shown_before
from broadsheet.server.newsroom.eligibility import Allowed
from broadsheet.server.newsroom.experiments import variant_of
from broadsheet.server.newsroom.mirror import Mirror, View
from broadsheet.server.newsroom.profiles import Profiles
from broadsheet.server.ranking import Profile
from broadsheet.server.ranking.arrays import Floats, Ints
from broadsheet.storage.transaction import chunks

_SLIGHT, _IN_A_TURN = 0.001, 100
_USUAL = Variant("")


def items(view: View, slots: Sequence[int], scores: Sequence[float], reasons: Sequence[str]) -> list[Item]:
    summaries = view.catalogue.summaries
    return list(map(Item, [summaries[slot] for slot in slots], scores, reasons))


def nearest_articles(view: View, allowed: Allowed, vector: Floats, k: int) -> Ints:
    """The slots of the allowed articles nearest a reader's vector or a centroid."""
    if view.space.reader_metric == view.space.article_metric:
        return view.index.live.search(vector[None], k, among=allowed.selection)[0][1]
    slots = np.flatnonzero(allowed.mask)  # the index compares sets, and this vector is not one
    return slots[view.shelf.best(slots, (view.shelf.vectors @ vector)[slots], k)]


def cluster_of(view: View, profile: Profile) -> int | None:
    return view.clusters.ids.item(profile.blend.item(0)) if len(profile.blend) and view.clusters else None


def variant_for(view: View, reader: str) -> Variant:
    return variant_of(view.experiment, reader) if view.experiment else _USUAL


def arranged(
    view: View,
    profile: Profile,
    variant: Variant,
    limit: int,
    now: float,
    filter: Filter | None = None,
    exclude: Sequence[int] = (),
    shown: Sequence[int] = (),
) -> desk.Arrangement:
    """A reader's ranking, arranged under the view's rules."""
    shelf, steering = view.shelf, view.steering
    allowed, plan = steering.plan(cluster_of(view, profile), now, filter)

    def nearest(vector: Floats, k: int) -> Ints:
        return nearest_articles(view, allowed, vector, k)

    def ranked(depth: int) -> ranking.Page:
        return ranking.make_feed(
            profile, shelf, view.press, allowed.mask, exclude, depth, now, nearest, variant=variant.ranking
        )

    barred = np.concatenate((profile.barred, np.array(exclude, np.int32))) if exclude else profile.barred
    return desk.arrange(ranked, limit, shelf, view.eligibility.stories, plan, steering.variety, barred, shown)


class Asked(NamedTuple):
    """One request for a feed."""

    reader: str
    limit: int = 10
    exclude: Sequence[str] = ()
    filter: Filter | None = None
    page_token: str = ""

    def checked(self) -> list[str]:
        """The articles that earlier pages gave."""
        checks.identifier("reader", self.reader)
        checks.between("limit", self.limit, 1, limits.HITS)
        checks.count("exclude", self.exclude)
        before = shown_before(self.reader, self.page_token) if self.page_token else []
        if len(before) + self.limit > limits.HITS:
            raise InvalidArgument(f"limit: a feed's pages may hold {limits.HITS:,} articles in all")
        return before


class Feeds:
    def __init__(self, mirror: Mirror, profiles: Profiles) -> None:
        self._mirror, self._profiles = mirror, profiles
        #: Batches take turns, or they would snatch the GIL from one another, and from single feeds.
        self._turn = threading.Lock()
        #: How many feeds each source has given.
        self.served = dict.fromkeys(ranking.SOURCES, 0)

    def feed(
        self,
        reader: str,
        limit: int = 10,
        exclude: Sequence[str] = (),
        filter: Filter | None = None,
        page_token: str = "",
    ) -> Feed:
        asked = Asked(reader, limit, exclude, filter, page_token)
        before, view, now = asked.checked(), self._mirror.view, self._mirror.clock().timestamp()
        return self._feed(view, now, self._profiles.get(view, reader), asked, before)

    def feeds(self, batch: Sequence[Asked]) -> list[Feed]:
        checks.count("requests", batch, limits.FEEDS)
        earlier = checks.each("requests", batch, Asked.checked)
        checks.between(
            "requests' limits, summed", sum(asked.limit for asked in batch), 0, limits.HITS_IN_BATCH
        )
        view, now = self._mirror.view, self._mirror.clock().timestamp()
        profiles = self._profiles.many(view, [asked.reader for asked in batch])
        feeds = []
        for some in chunks(list(zip(batch, earlier, strict=True)), _IN_A_TURN):
            with self._turn:
                feeds += [
                    self._feed(view, now, profiles[asked.reader], asked, before) for asked, before in some
                ]
        return feeds

    def _feed(self, view: View, now: float, profile: Profile, asked: Asked, before: list[str]) -> Feed:
        reader, limit, exclude, filter, _ = asked
        variant = variant_for(view, reader)
        shown = [-1 if (slot := view.catalogue.slot(id, view.shelf)) is None else slot for id in before]
        # One more than was asked for shows whether another page follows.
        slots, scores, reasons, page = arranged(
            view, profile, variant, limit + 1, now, filter, _slots(view, exclude), shown
        )
        listed = items(view, slots[:limit], scores, reasons)
        token = bookmark(reader, before + [item.article.id for item in listed]) if len(slots) > limit else ""
        self.served[page.source] += 1
        return Feed(listed, page.source, cluster_of(view, profile), len(slots) < limit, variant.name, token)

    def rank(self, reader: str, articles: Sequence[str]) -> list[Item]:
        """Without the articles that are unknown or may not be served. Boosts and burials count."""
        checks.identifier("reader", reader)
        checks.count("articles", articles, limits.HITS)
        view, now = self._mirror.view, self._mirror.clock().timestamp()
        profile = self._profiles.get(view, reader)
        allowed, plan = view.steering.plan(cluster_of(view, profile), now)
        slots = np.unique(np.array(_slots(view, articles), np.int32))
        slots = slots[allowed.mask[slots]]
        if not len(slots):
            return []
        scores = ranking.rank(profile, view.shelf, view.press, slots, now)
        if len(plan.boosts):
            scores = scores + plan.boosts[slots]
        order = view.shelf.best(slots, scores, len(slots))
        return items(view, slots[order].tolist(), scores[order].tolist(), ["candidate"] * len(slots))

    def placement(self, reader: str) -> Placement:
        checks.identifier("reader", reader)
        view = self._mirror.view
        profile = self._profiles.get(view, reader)
        if not view.clusters or profile.vector is None:
            return Placement(None, "", [])
        weights = view.clusters.standing(profile.vector, 0, 1)[0]
        memberships = [
            Membership(
                int(view.clusters.ids[position]), view.labels[position]["label"], float(weights[position])
            )
            for position in np.argsort(-weights, kind="stable")[: max(1, int((weights >= _SLIGHT).sum()))]
        ]
        return Placement(memberships[0].cluster, memberships[0].label, memberships, bool(profile.outlier))


def _slots(view: View, ids: Sequence[str]) -> list[int]:
    return [slot for id in ids if (slot := view.catalogue.slot(id, view.shelf)) is not None]
