"""What any template may ask of the newsroom."""

from collections.abc import Callable
from typing import Any

from flask import request

from broadsheet.model import Summary
from broadsheet.model.desk import Rule
from broadsheet.server.web.api import edition_url
from broadsheet.server.web.context import site
from broadsheet.server.web.guards import is_admin
from broadsheet.server.web.navigation import here


def summary(id: str) -> Summary | None:
    view = site().room.mirror.view
    slot = view.catalogue.slot(id, view.shelf)
    return None if slot is None else view.catalogue.summaries[slot]


def just_saved() -> Rule | None:
    rules = site().room.mirror.view.steering.rules
    return next((rule for rule in rules if rule.id == request.args.get("saved")), None)


GLOBALS: dict[str, Callable[..., Any]] = {
    "copies_of": lambda id: site().room.rules.copies(id),
    "edition_url": edition_url,
    "here": here,
    "is_admin": is_admin,
    "just_saved": just_saved,
    "summary": summary,
}
