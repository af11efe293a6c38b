"""A reader's feed, their place among the clusters, and the order of a caller's own candidates."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from broadsheet.model import Feed, Filter, Item, Membership, Placement, Variant
from broadsheet.server import ranking
from broadsheet.server.newsroom import checks, limits
from broadsheet.server.newsroom.eligibility import Allowed
from broadsheet.server.newsroom.experiments import variant_of
from broadsheet.server.newsroom.mirror import Mirror, View
from broadsheet.server.newsroom.profiles import Profiles
from broadsheet.storage.columns import Floats

_SLIGHT = 0.001
_USUAL = Variant("")


def items(view: View, slots: NDArray[np.integer], scores: Floats, reasons: Sequence[str]) -> list[Item]:
    summaries = view.catalogue.summaries
    return list(map(Item, [summaries[slot] for slot in slots.tolist()], scores.tolist(), reasons))


def nearest_articles(view: View, allowed: Allowed, vector: Floats, k: int) -> NDArray[np.signedinteger]:
    """The slots of the allowed articles nearest a reader's vector or a centroid."""
    if view.space.reader_metric == view.space.article_metric:
        return view.index.live.search(vector[None], k, among=allowed.selection)[0][1]
    slots = np.flatnonzero(allowed.mask)  # the index compares sets, and this vector is not one
    return slots[view.shelf.best(slots, (view.shelf.vectors @ vector)[slots], k)]


class Feeds:
    def __init__(self, mirror: Mirror, profiles: Profiles) -> None:
        self._mirror, self._profiles = mirror, profiles

    def feed(
        self, reader: str, limit: int = 10, exclude: Sequence[str] = (), filter: Filter | None = None
    ) -> Feed:
        checks.identifier("reader", reader)
        checks.between("limit", limit, 1, limits.HITS)
        checks.count("exclude", exclude)
        view, now = self._mirror.view, self._mirror.clock().timestamp()
        profile, allowed = self._profiles.get(view, reader), view.eligibility.allowed(now, filter)
        variant = variant_of(view.experiment, reader) if view.experiment else _USUAL
        page = ranking.make_feed(
            profile,
            view.shelf,
            view.press,
            allowed.mask,
            _slots(view, exclude),
            limit,
            now,
            lambda vector, k: nearest_articles(view, allowed, vector, k),
            variant=variant.ranking,
        )
        cluster = None
        if view.clusters and profile.memberships is not None:
            cluster = int(view.clusters.ids[profile.memberships.argmax()])
        return Feed(
            items(view, page.slots, page.scores, page.reasons),
            page.source,
            cluster,
            page.exhausted,
            variant.name,
        )

    def rank(self, reader: str, articles: Sequence[str]) -> list[Item]:
        """Without the articles that are unknown or may not be served."""
        checks.identifier("reader", reader)
        checks.count("articles", articles, limits.HITS)
        view, now = self._mirror.view, self._mirror.clock().timestamp()
        slots = np.unique(np.array(_slots(view, articles), np.int32))
        slots = slots[view.eligibility.allowed(now).mask[slots]]
        if not len(slots):
            return []
        scores = ranking.rank(self._profiles.get(view, reader), view.shelf, view.press, slots, now)
        order = view.shelf.best(slots, scores, len(slots))
        return items(view, slots[order], scores[order], ["candidate"] * len(slots))

    def placement(self, reader: str) -> Placement:
        checks.identifier("reader", reader)
        view = self._mirror.view
        profile = self._profiles.get(view, reader)
        if not view.clusters or (weights := profile.memberships) is None:
            return Placement(None, "", [])
        memberships = [
            Membership(
                int(view.clusters.ids[position]), view.labels[position]["label"], float(weights[position])
            )
            for position in np.argsort(-weights, kind="stable")[: max(1, int((weights >= _SLIGHT).sum()))]
        ]
        return Placement(memberships[0].cluster, memberships[0].label, memberships, bool(profile.outlier))


def _slots(view: View, ids: Sequence[str]) -> list[int]:
    return [slot for id in ids if (slot := view.catalogue.slot(id, view.shelf)) is not None]
