"""Who is signed in. The signed cookie holds a key's digest: the key itself would open the gRPC port too."""

import secrets
from datetime import timedelta

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSessionInterface

from broadsheet.server.newsroom.operating.keys import digest_of

_SHIFT = timedelta(hours=12)


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return (request.origin or "").startswith("https:")  # TLS ends at a proxy, but the browser knows of it


def install(app: Flask, secret: str | None) -> None:
    # Nothing in the database may serve as the secret, or whoever read a backup could sign in.
    app.secret_key = secret or secrets.token_bytes()
    app.session_interface = _Cookies()
    app.config.update(
        SESSION_COOKIE_NAME="broadsheet_desk",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=_SHIFT,
    )


def begin(key: str) -> None:
    session.permanent, session["key"] = True, digest_of(key)


def digest() -> str | None:
    """That of the editor's key. It is checked at each use, so revoking a key signs its holders out."""
    return session.get("key")


def digest_in(app: Flask, cookies: str) -> str | None:
    """The same from a `Cookie` header, for a route outside Flask."""
    found = app.session_interface.open_session(app, Request({"HTTP_COOKIE": cookies}))
    return found.get("key") if found else None


def end() -> None:
    session.clear()
