"""Who may ask, from where, and under which name."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from flask import g, request
from werkzeug.exceptions import BadRequest

from broadsheet.model.errors import PermissionDenied
from broadsheet.server.newsroom.operating.keys import Role
from broadsheet.server.web import sessions
from broadsheet.server.web.context import site


def check_host() -> None:
    """Stops a page elsewhere from reading this port by pointing its own domain name at it."""
    names = {name.lower() for name in site().options.names}
    name = _hostname(f"//{request.host}")
    try:
        known = ip_address(name).is_loopback or not names.isdisjoint(("0.0.0.0", "::"))
    except ValueError:
        known = name == "localhost"
    if not (known or name in names):
        raise BadRequest(
            "This server does not answer to that host name. Its operator can add it by --web-name."
        )


def check_origin() -> None:
    """Refuses a write that another site's page had a browser send. Programs send neither header."""
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return
    if fetched := request.headers.get("Sec-Fetch-Site"):
        own = fetched in ("same-origin", "none")
    else:
        own = request.origin in (None, f"http://{request.host}", f"https://{request.host}")
    if not own:
        raise PermissionDenied("origin: a page on another site may not send this request")


def admit(role: Role) -> None:
    """By a bearer key or a session. Sets `g.key`, which is None while the site has no keys."""
    keys, given = site().keys, request.authorization
    bearer = given.token if given and given.type == "bearer" else None
    # A look at the session adds `Vary: Cookie`, which an open site's editions must not have.
    g.key = keys.admit(bearer, role) if bearer or keys.open else keys.admit_digest(sessions.digest(), role)


def is_admin() -> bool:
    """Whether the caller, who has been admitted, may do everything."""
    return "key" in g and (g.key is None or g.key.role == "admin")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
