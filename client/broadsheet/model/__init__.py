"""The plain records that the client, the server and storage all speak in."""

from broadsheet.model.desk import RULE_ACTIONS, Explanation, Preview, Rule, ScorePart
from broadsheet.model.kinds import EVENT_KINDS
from broadsheet.model.privacy import Backup, Dossier
from broadsheet.model.records import Article, Event, Filter, Query, Reader, Vector
from broadsheet.model.reports import Audit, Experiment, Reindex, Run, Settings, Status, Variant
from broadsheet.model.results import (
    Cluster,
    Edition,
    Feed,
    Hit,
    Item,
    Membership,
    Placement,
    ReaderHit,
    Summary,
)
from broadsheet.model.spaces import IdVector, NextSpace

__all__ = [
    "EVENT_KINDS",
    "RULE_ACTIONS",
    "Article",
    "Audit",
    "Backup",
    "Cluster",
    "Dossier",
    "Edition",
    "Event",
    "Experiment",
    "Explanation",
    "Feed",
    "Filter",
    "Hit",
    "IdVector",
    "Item",
    "Membership",
    "NextSpace",
    "Placement",
    "Preview",
    "Query",
    "Reader",
    "ReaderHit",
    "Reindex",
    "Rule",
    "Run",
    "ScorePart",
    "Settings",
    "Status",
    "Summary",
    "Variant",
    "Vector",
]
