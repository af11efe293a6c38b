"""Reader vectors, editions and feeds. Arrays in, arrays out, with the clock passed in."""

from broadsheet.server.ranking.counts.activity import NO_CLUSTER, RECENT_EVENTS
from broadsheet.server.ranking.editions.building import build_editions
from broadsheet.server.ranking.editions.edition_set import REASONS, Edition, EditionSet, Reason
from broadsheet.server.ranking.experiments import assign_variant, compare_variants
from broadsheet.server.ranking.feed.explaining import score_parts
from broadsheet.server.ranking.feed.pages import SOURCES, VARIANTS, Page, make_feed, rank
from broadsheet.server.ranking.inputs import KIND_CODES, KINDS, ArticleTable, Log
from broadsheet.server.ranking.readers.profiles import Profile, profile
from broadsheet.server.ranking.readers.taste import Tastes, tastes
from broadsheet.server.ranking.scoring.model import Model
from broadsheet.server.ranking.training.learning import LEARNING_EVENTS, learn
from broadsheet.server.ranking.training.metric import learn_metric
from broadsheet.server.ranking.warming import warm

__all__ = [
    "KINDS",
    "KIND_CODES",
    "LEARNING_EVENTS",
    "NO_CLUSTER",
    "REASONS",
    "RECENT_EVENTS",
    "SOURCES",
    "VARIANTS",
    "Edition",
    "Log",
    "Model",
    "Page",
    "EditionSet",
    "Profile",
    "Reason",
    "ArticleTable",
    "Tastes",
    "assign_variant",
    "compare_variants",
    "learn",
    "learn_metric",
    "make_feed",
    "build_editions",
    "profile",
    "rank",
    "score_parts",
    "tastes",
    "warm",
]
