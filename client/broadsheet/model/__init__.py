"""The plain records that the client, the server and storage all speak in."""

from broadsheet.model.desk import *  # noqa: F403
from broadsheet.model.privacy import *  # noqa: F403
from broadsheet.model.records import EVENT_KINDS, Article, Event, Filter, Query, Reader, Vector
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

__all__ = [
    "EVENT_KINDS",
    "Article",
    "Audit",
    "Cluster",
    "Edition",
    "Event",
    "Experiment",
    "Feed",
    "Filter",
    "Hit",
    "Item",
    "Membership",
    "Placement",
    "Query",
    "Reader",
    "ReaderHit",
    "Reindex",
    "Run",
    "Settings",
    "Status",
    "Summary",
    "Variant",
    "Vector",
]
