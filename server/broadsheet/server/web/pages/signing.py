"""Signing in with a key, and out."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model.errors import Unauthenticated
from broadsheet.server.web import sessions
from broadsheet.server.web.context import site
from broadsheet.server.web.navigation import local_path


def sign_in() -> ResponseReturnValue:
    back = local_path(request.values.get("back"))
    if site().keys.open:
        return redirect(back, 303)
    if request.method != "POST":
        return render_template("sign_in.html", back=back)
    secret = request.form.get("key", "").strip()
    try:
        site().keys.admit(secret, "read")
    except Unauthenticated as error:
        return render_template("sign_in.html", back=back, problem=str(error)), 403
    sessions.begin(secret)
    return redirect(back, 303)


def sign_out() -> ResponseReturnValue:
    sessions.end()
    return redirect(url_for("door.sign_in"), 303)
