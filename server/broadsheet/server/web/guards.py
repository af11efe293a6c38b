"""Who may see the dashboard, from where, and under which name."""

from flask import g, request

from broadsheet.server.newsroom.operating.keys import Role
from broadsheet.server.web import origins, sessions
from broadsheet.server.web.context import site


def check_host() -> None:
    origins.check_host(request.headers.get("Host", ""), site().options.names)


def check_origin() -> None:
    if request.method not in ("GET", "HEAD", "OPTIONS"):
        origins.check_origin(request.headers.get("Sec-Fetch-Site"), request.origin, request.host)


def admit(role: Role) -> None:
    """By a bearer key or a session. Sets `g.key`, which is None while the site has no keys."""
    keys, given = site().keys, request.authorization
    bearer = given.token if given and given.type == "bearer" else None
    g.key = keys.admit(bearer, role) if bearer or keys.open else keys.admit_digest(sessions.digest(), role)


def is_admin() -> bool:
    """Whether the caller, who has been admitted, may do everything."""
    return "key" in g and (g.key is None or g.key.role == "admin")
