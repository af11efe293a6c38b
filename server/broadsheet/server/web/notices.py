"""Telling an editor what their edit did, on the page that they came from."""

from dataclasses import dataclass

from flask import g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model.desk import Rule
from broadsheet.model.errors import NotFound
from broadsheet.server.newsroom.writing.rule_edits import Edit, rule_of
from broadsheet.server.newsroom.writing.rules import same
from broadsheet.server.web import forms
from broadsheet.server.web.context import site
from broadsheet.server.web.navigation import extended, local_path
from broadsheet.storage.rule_changes import RuleChange

_KINDS = ("saved", "removed", "undone")


@dataclass(frozen=True)
class Notice:
    kind: str
    #: Whether it had been done before the editor asked.
    already: bool
    changes: list[RuleChange]
    #: The rule as it stands; None if it is gone.
    rule: Rule | None


def editor() -> str:
    """The author of this request's changes."""
    return str(g.key.name) if g.key else "the desk"


def announce(kind: str, edit: Edit) -> ResponseReturnValue:
    query = [(kind, edit.rule or 1), *(("edit", change.id) for change in edit.changes)]
    back = local_path(request.form.get("back") or url_for("desk.listing"))
    return redirect(extended(back, [*query, *[("already", 1)] * edit.already]), 303)


def edits_in(values: list[str]) -> list[int]:
    """The changes' ids in a query or a form."""
    ids = (forms.number({"edit": value}, "edit", int) for value in values[:100])
    return [id for id in ids if id and 0 < id < 2**62]


def announced() -> Notice | None:
    """None if there is nothing to tell, or if it is no longer true, as on a page opened again later."""
    if not (kind := next((kind for kind in _KINDS if kind in request.args), None)):
        return None
    room = site().room
    try:
        changes = [room.rule_edits.change(id) for id in edits_in(request.args.getlist("edit"))]
    except NotFound:
        return None
    id = rule_of(changes[0]).id if changes else request.args[kind]
    rule = next((rule for rule in room.mirror.catch_up().rule_plans.rules if rule.id == id), None)
    true = same(rule, changes[0].after) if changes else (rule is not None) == (kind == "saved")
    return Notice(kind, "already" in request.args, changes, rule) if true else None
