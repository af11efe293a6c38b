"""An error as an answer: a page for a person, and JSON for a program."""

import logging

from flask import g, jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.http import HTTP_STATUS_CODES

from broadsheet.model.errors import BroadsheetError, Unauthenticated, Unavailable
from broadsheet.server.web.context import site
from broadsheet.server.web.messages import STATUS
from broadsheet.server.web.navigation import here, resumption

log = logging.getLogger(__name__)


def answer(error: Exception) -> ResponseReturnValue:
    sent = request.blueprint == "desk" and request.method == "POST"
    if isinstance(error, Unauthenticated) and request.blueprint == "desk":
        back = resumption() if sent else here()
        return redirect(url_for("door.sign_in", back=back, ended=1 if sent else None), 303)
    status, message = told(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    if _for_a_person():
        # Only a form that was let in, and may yet succeed, is offered again.
        kept = request.form if sent and "key" in g and status >= 500 else None
        page = render_template("failure.html", title=HTTP_STATUS_CODES[status], message=message, kept=kept)
        return page, status, headers
    return jsonify(error=message), status, headers


def told(error: Exception) -> tuple[int, str]:
    """The status, and as much as a caller may know. The rest is logged."""
    if isinstance(error, Unavailable) and site().room.database.name in str(error):  # and the driver's words
        log.error("%s failed: %s", request.endpoint, error)
        return 503, "the database is not answering just now. Try again in a moment; the log has the cause"
    if isinstance(error, BroadsheetError):
        return STATUS[error.code], str(error)
    if isinstance(error, HTTPException):
        return error.code or 500, error.description or ""
    log.error("%s failed", request.endpoint, exc_info=error)  # its text could hold SQL or stored data
    return 500, "the server failed; its log has the cause"


def _for_a_person() -> bool:
    if request.blueprint:
        return request.blueprint in ("desk", "door")
    return "text/html" in request.headers.get("Accept", "")
