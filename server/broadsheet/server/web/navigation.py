"""Bringing an editor back to the page that they came from."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode

from flask import request

#: The query's parameters that announce something once.
_NOTICES = ("saved", "removed", "undone", "edit", "already", "renamed", "resumed", "was")


def here(**changed: str | None) -> str:
    """This page's address, without an earlier notice, and with some parameters changed or left out."""
    kept = [pair for pair in request.args.items(multi=True) if pair[0] not in (*_NOTICES, *changed)]
    given = [(name, value) for name, value in changed.items() if value]
    return extended(quote(request.script_root + request.path), kept + given)


def extended(address: str, query: Sequence[tuple[str, object]]) -> str:
    address = address.partition("#")[0]
    return f"{address}{'&' if '?' in address else '?'}{urlencode(query)}" if query else address


def resumption() -> str:
    """Where a form that was sent in vain is offered again: each address that takes one shows it to a GET."""
    return extended(here(), [*request.form.items(multi=True), ("resumed", 1)])


def local_path(target: str | None) -> str:
    """Where to send a browser next: `target` if that is on this site."""
    safe = target and target[0] == "/" and target[1:2] != "/" and "\\" not in target and target.isprintable()
    return target if safe and target else f"{request.script_root}/"
