"""Bringing an editor back to the page that they came from."""

from urllib.parse import quote, urlencode

from flask import request

#: The query's parameters that announce a change.
_NOTICES = ("saved", "removed")


def here() -> str:
    """This page's address, without the notice of an earlier change."""
    query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] not in _NOTICES])
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def local_path(target: str | None) -> str:
    """Where to send a browser next: `target` if that is on this site."""
    safe = target and target[0] == "/" and target[1:2] != "/" and "\\" not in target and target.isprintable()
    return target if safe and target else f"{request.script_root}/"
