"""An error as an answer: a page for a person, and JSON for a program."""

import logging

from flask import jsonify, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, MethodNotAllowed
from werkzeug.http import HTTP_STATUS_CODES

from broadsheet.model.errors import BroadsheetError, Unauthenticated
from broadsheet.server.web.messages import STATUS
from broadsheet.server.web.navigation import here

log = logging.getLogger(__name__)


def answer(error: Exception) -> ResponseReturnValue:
    if isinstance(error, Unauthenticated) and request.blueprint == "desk":
        return redirect(url_for("door.sign_in", back=here() if request.method == "GET" else None), 303)
    if isinstance(error, BroadsheetError):
        status, message = STATUS[error.code], str(error)
    elif isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    else:  # its text could hold SQL or stored data
        log.exception("%s failed", request.endpoint)
        status, message = 500, "the server failed; its log has the cause"
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, MethodNotAllowed):
        headers["Allow"] = ", ".join(sorted(error.valid_methods or ()))
    if _for_a_person():
        return (
            render_template("failure.html", title=HTTP_STATUS_CODES[status], message=message),
            status,
            headers,
        )
    return jsonify(error=message), status, headers


def _for_a_person() -> bool:
    if request.blueprint:
        return request.blueprint in ("desk", "door")
    return "text/html" in request.headers.get("Accept", "")
