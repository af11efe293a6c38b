"""What stands between a ranking and a page: editors' rules, copies of one story, and variety."""

from broadsheet.server.desk.arranging import (
    USUAL_VARIETY,
    Arrangement,
    PageTooShort,
    arrange,
    depth_for,
    varied,
    warm,
)
from broadsheet.server.desk.plans import NO_PLAN, Plan, Planner, by_precedence, composed, in_force, lift
from broadsheet.server.desk.stories import Stories

__all__ = [
    "NO_PLAN",
    "USUAL_VARIETY",
    "Arrangement",
    "PageTooShort",
    "Plan",
    "Planner",
    "Stories",
    "arrange",
    "by_precedence",
    "composed",
    "depth_for",
    "in_force",
    "lift",
    "varied",
    "warm",
]
