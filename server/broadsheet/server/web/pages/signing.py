"""Signing in with a key, and out."""

from flask import redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from broadsheet.model.errors import Unauthenticated
from broadsheet.server.web.context import site
from broadsheet.server.web.navigation import local_path
from broadsheet.server.web.sessions import COOKIE, SHIFT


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
    response = redirect(back, 303)
    secure = (request.origin or "").startswith("https:")  # TLS ends at a proxy, but the browser knows of it
    response.set_cookie(
        COOKIE, site().sessions.begin(secret), SHIFT, secure=secure, httponly=True, samesite="Lax"
    )
    return response


def sign_out() -> ResponseReturnValue:
    site().sessions.end(request.cookies.get(COOKIE, ""))
    response = redirect(url_for("door.sign_in"), 303)
    response.delete_cookie(COOKIE)
    return response
