"""Under which name a request may come, and from which pages."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from broadsheet.model.errors import InvalidArgument, PermissionDenied


def check_host(host: str, names: Sequence[str]) -> None:
    """Stops a page elsewhere from reading this port by pointing its own domain name at it."""
    if host:  # a browser always sends one
        _check_host(host[:300], tuple(names))


@lru_cache(64)
def _check_host(host: str, given: tuple[str, ...]) -> None:
    names, name = {name.lower() for name in given}, _hostname(f"//{host}")
    try:
        known = ip_address(name).is_loopback or not names.isdisjoint(("0.0.0.0", "::"))
    except ValueError:
        known = name == "localhost"
    if not (known or name in names):
        raise InvalidArgument(
            "host: this server does not answer to that name; its operator can add it by --web-name"
        )


def check_origin(fetched: str | None, origin: str | None, host: str) -> None:
    """Refuses a POST that another site's page had a browser send, by `Sec-Fetch-Site` or else `Origin`.

    Programs send neither header.
    """
    if fetched:
        own = fetched in ("same-origin", "none")
    else:
        own = not origin or origin in (f"http://{host}", f"https://{host}")
    if not own:
        raise PermissionDenied("origin: a page on another site may not send this request")


def _hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
