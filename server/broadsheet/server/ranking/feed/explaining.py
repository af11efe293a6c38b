"""A feed's score, taken apart for an editor to read."""

import numpy as np

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.ranking.editions.edition_set import EditionSet
from broadsheet.server.ranking.feed.pages import reranker, scoring
from broadsheet.server.ranking.feed.rerank import fatigue, rules
from broadsheet.server.ranking.feed.signals import blend_of, signals
from broadsheet.server.ranking.inputs import ArticleTable
from broadsheet.server.ranking.readers.profiles import Profile
from broadsheet.server.ranking.scoring.model import (
    ARTICLE_SIGNALS,
    CLUSTER_SIGNALS,
    COLUMN,
    READ_NEXT_SIGNALS,
    SECTION_SIGNALS,
    SIGNALS,
    VECTOR_SIGNALS,
)

_PARTS = {
    "popularity": tuple(name for name in ARTICLE_SIGNALS if name != "age"),
    "freshness": ("age",),
    "cluster": CLUSTER_SIGNALS,
    "read_next": READ_NEXT_SIGNALS,
    "section": SECTION_SIGNALS,
    "taste": VECTOR_SIGNALS,
}


def score_parts(
    profile: Profile,
    articles: ArticleTable,
    editions: EditionSet | None,
    row: int,
    now: float,
    *,
    variant: str = "learned",
) -> dict[str, float]:
    """Named parts that add up to the score that `make_feed` gives an article, candidate or not.

    They are popularity, freshness, cluster, read_next, section, taste, interests, fatigue, and interplay,
    which is what a learned model makes of them together. Parts that are zero are left out, and there are none
    if the feed is not scored. On the page, a trial or an article from a further source has the score of its
    place instead.
    """
    if not 0 <= row < len(articles):
        raise InvalidArgument("the article is not in the article table")
    if editions is None or (method := scoring(profile, editions, variant)) is None:
        return {}
    rows = np.array([row], np.int32)
    table = signals(profile, articles, editions, rows, now)
    if method == "trend":
        return {"popularity": float(table[0, COLUMN["trend"]])}

    network = reranker(editions, variant) if method == "rerank" else editions.model.edition
    terms = dict(zip(SIGNALS, (table[0] * network.linear).tolist(), strict=True))
    parts = {part: sum(terms[name] for name in names) for part, names in _PARTS.items()}
    score = float(network(table)[0])
    if method == "editions" and row < len(editions.lookups.entries):
        blend, weights = blend_of(profile, editions)
        blended = float(weights @ editions.lookups.cells[blend, editions.lookups.entries[row], 0])
        parts["cluster"], score = parts["cluster"] + blended - score, blended
    parts["interplay"] = score - sum(parts.values())
    changes = {"fatigue": -fatigue(rows, profile.ignored)} if method == "front" else {}
    for name, change in (rules(rows, profile, articles, editions) if method == "rerank" else changes).items():
        parts[name] = parts.get(name, 0.0) + float(change[0])
    return {name: value for name, value in parts.items() if abs(value) > 1e-5}
