"""Listing, previewing, saving and removing rules."""

from urllib.parse import urlencode

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.datastructures import MultiDict

from broadsheet.model.desk import Rule
from broadsheet.model.errors import InvalidArgument, NotFound
from broadsheet.server.newsroom.writing.rules import state_of
from broadsheet.server.web import forms, guards
from broadsheet.server.web.context import site
from broadsheet.server.web.navigation import local_path


def listing() -> ResponseReturnValue:
    mirror = site().room.mirror
    by_state: dict[str, list[Rule]] = {"in force": [], "scheduled": [], "ended": []}
    for rule in mirror.view.rule_plans.rules:
        by_state[state_of(rule, mirror.clock())].append(rule)
    return render_template("rules.html", by_state=by_state)


def draft() -> ResponseReturnValue:
    """The form, and under it what the rule would do."""
    rule_plans = site().room.mirror.view.rule_plans
    if "change" not in request.args:
        return _form(request.args)
    for rule in rule_plans.rules:
        if rule.id == request.args["change"]:
            return _form(forms.fields_of(rule, rule_plans.successors))
    raise NotFound("id: that rule has been removed")


def _form(form: "MultiDict[str, str]") -> ResponseReturnValue:
    room, preview, problem = site().room, None, None
    if form.get("name") or "preview" in form or request.method == "POST":
        try:
            preview = room.explaining.preview(forms.rule(form, ""), form.get("reader") or None)
        except InvalidArgument as error:
            problem = str(error)
    page = render_template(
        "rule.html",
        form=form,
        preview=preview,
        problem=problem,
        now=room.mirror.clock(),
        clusters=list(room.editions.clusters()),
        sections=sorted(room.mirror.view.articles.section_names),
    )
    return page, 400 if problem else 200


def save() -> ResponseReturnValue:
    guards.admit("admin")
    try:
        rule = site().room.rules.put(forms.rule(request.form, g.key.name if g.key else "the desk"))
    except InvalidArgument:
        return _form(request.form)
    # Undoing a change would remove the rule, so only a new one is announced.
    return _back() if request.form.get("id") else _back(saved=rule.id)


def remove() -> ResponseReturnValue:
    guards.admit("admin")
    site().room.rules.delete(request.form.get("id", ""))
    return _back(removed="1")


def _back(**notice: str) -> ResponseReturnValue:
    path = local_path(request.form.get("back") or url_for(".listing"))
    return redirect(f"{path}{'&' if '?' in path else '?'}{urlencode(notice)}" if notice else path, 303)
