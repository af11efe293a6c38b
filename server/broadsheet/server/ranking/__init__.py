"""Reader vectors, editions and feeds. Arrays in, arrays out, with the clock passed in."""

from broadsheet.server.ranking.activity import NO_CLUSTER, RECENT_EVENTS
from broadsheet.server.ranking.editions import print_editions
from broadsheet.server.ranking.experiments import assign_variant, compare_variants
from broadsheet.server.ranking.explaining import score_parts
from broadsheet.server.ranking.feed import SOURCES, VARIANTS, Page, make_feed, rank
from broadsheet.server.ranking.inputs import KIND_CODES, KINDS, Log, Shelf
from broadsheet.server.ranking.learning import LEARNING_EVENTS, learn
from broadsheet.server.ranking.metric import learn_metric
from broadsheet.server.ranking.model import Model
from broadsheet.server.ranking.press import REASONS, Edition, Press, Reason
from broadsheet.server.ranking.profiles import Profile, profile
from broadsheet.server.ranking.taste import Tastes, tastes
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
    "Press",
    "Profile",
    "Reason",
    "Shelf",
    "Tastes",
    "assign_variant",
    "compare_variants",
    "learn",
    "learn_metric",
    "make_feed",
    "print_editions",
    "profile",
    "rank",
    "score_parts",
    "tastes",
    "warm",
]
