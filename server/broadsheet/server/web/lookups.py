"""What any template may ask of the newsroom."""

from collections.abc import Callable
from typing import Any

from flask import request

from broadsheet.model import Summary
from broadsheet.model.desk import Rule
from broadsheet.server.newsroom.writing.rules import state_of
from broadsheet.server.web.context import site
from broadsheet.server.web.edition_routes import edition_url
from broadsheet.server.web.guards import is_admin
from broadsheet.server.web.navigation import here


def summary(id: str) -> Summary | None:
    view = site().room.mirror.view
    row = view.catalogue.row(id, view.articles)
    return None if row is None else view.catalogue.summaries[row]


def rules_on(article: str, cluster: int | None) -> dict[str, Rule]:
    """By action, the rules in force that name the article for just that cluster, or for everybody."""
    mirror = site().room.mirror
    covering = mirror.view.rule_plans.covering(cluster, mirror.clock().timestamp())
    audience = [cluster] if cluster else []
    return {
        rule.action: rule for rule in covering if rule.article == article and list(rule.clusters) == audience
    }


def copies_left(rule: Rule) -> list[Summary]:
    """If it is a retraction that has not ended, the copies of its article that are still served."""
    room = site().room
    retracts = rule.action == "block" and rule.article and not rule.clusters
    return (
        room.rules.copies(rule.article) if retracts and state_of(rule, room.mirror.clock()) != "ended" else []
    )


def just_saved() -> Rule | None:
    rules = site().room.mirror.view.rule_plans.rules
    return next((rule for rule in rules if rule.id == request.args.get("saved")), None)


GLOBALS: dict[str, Callable[..., Any]] = {
    "copies_left": copies_left,
    "edition_url": edition_url,
    "here": here,
    "is_admin": is_admin,
    "just_saved": just_saved,
    "rules_on": rules_on,
    "summary": summary,
}
