"""A feed's score, taken apart for an editor to read."""

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.feed import finishing, scoring
from broadsheet.server.ranking.finish import fatigue, rules
from broadsheet.server.ranking.inputs import Shelf
from broadsheet.server.ranking.model import (
    ARTICLE_SIGNALS,
    CLUSTER_SIGNALS,
    COLUMN,
    READ_NEXT_SIGNALS,
    SECTION_SIGNALS,
    SIGNALS,
    VECTOR_SIGNALS,
)
from broadsheet.server.ranking.press import Press
from broadsheet.server.ranking.profiles import Profile
from broadsheet.server.ranking.signals import blend_of, signals

_PARTS = {
    "popularity": tuple(name for name in ARTICLE_SIGNALS if name != "age"),
    "freshness": ("age",),
    "cluster": CLUSTER_SIGNALS,
    "read_next": READ_NEXT_SIGNALS,
    "section": SECTION_SIGNALS,
    "taste": VECTOR_SIGNALS,
}


def score_parts(
    profile: Profile, shelf: Shelf, press: Press | None, slot: int, now: float, *, variant: str = "learned"
) -> dict[str, float]:
    """Named parts that add up to the score that `make_feed` gives an article, candidate or not.

    They are popularity, freshness, cluster, read_next, section, taste, interests, fatigue, and interplay,
    which is what a learned model makes of them together. Parts that are zero are left out, and there are none
    if the feed is not scored. On the page, a trial or an article from a further source has the score of its
    place instead.
    """
    if not 0 <= slot < len(shelf):
        raise InvalidArgument("the article is not on the shelf")
    if press is None or (method := scoring(profile, press, variant)) is None:
        return {}
    slots = np.array([slot], np.int32)
    table = signals(profile, shelf, press, slots, now)
    if method == "trend":
        return {"popularity": float(table[0, COLUMN["trend"]])}

    network = finishing(press, variant) if method == "finish" else press.model.edition
    terms = dict(zip(SIGNALS, (table[0] * network.linear).tolist(), strict=True))
    parts = {part: sum(terms[name] for name in names) for part, names in _PARTS.items()}
    score = float(network(table)[0])
    if method == "editions" and slot < len(press.lookups.rows):
        blend, weights = blend_of(profile, press)
        blended = float(weights @ press.lookups.by_cluster[blend, press.lookups.rows[slot], 0])
        parts["cluster"], score = parts["cluster"] + blended - score, blended
    parts["interplay"] = score - sum(parts.values())
    changes = {"fatigue": -fatigue(slots, profile.ignored)} if method == "front" else {}
    for name, change in (rules(slots, profile, shelf, press) if method == "finish" else changes).items():
        parts[name] = parts.get(name, 0.0) + float(change[0])
    return {name: value for name, value in parts.items() if abs(value) > 1e-5}
