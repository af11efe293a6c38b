"""An article's address and its picture's, made absolute."""

import re
from collections import Counter
from urllib.parse import urljoin

#: What Ghost writes in place of the site's address.
_SITE = "__GHOST_URL__"
_WHOLE = re.compile(r"[a-z][a-z0-9+.-]*:|www\.", re.IGNORECASE)


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def absolute(field: str, link: str, bases: tuple[str | None, ...], notes: Counter[str]) -> str:
    """By the first of the bases that is a web address. With none, it stays relative, and that is noted."""
    if not link or _WHOLE.match(link):
        return link
    base = next((base for base in bases if base and is_web(base)), None)
    if base is None:
        notes[f"the {field} is a relative address; --base-url makes it absolute"] += 1
        return link.removeprefix(_SITE)
    try:
        return urljoin(base, link.removeprefix(_SITE))
    except ValueError:
        return link
