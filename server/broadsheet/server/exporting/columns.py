"""The columns of exported tables, and how their text is kept from running as a spreadsheet's formula."""

import re

COLUMNS = {
    "articles": (
        *("id", "title", "teaser", "body", "section", "tags", "url", "image", "language"),
        *("published", "expires", "metadata", "vector"),
    ),
    "readers": ("id", "cluster", "cluster_label", "last_seen", "interests", "metadata", "vector"),
    "events": ("id", "reader", "article", "kind", "time", "feed"),
    "editions": (
        *("cluster", "cluster_label", "readers", "made", "rank"),
        *("article", "title", "section", "url", "score", "reason"),
    ),
}

# Text that only looks guarded is guarded too, so that taking one apostrophe off always restores it.
# A leading space is guarded because the importer skips spaces after a delimiter.
_RISKY = re.compile(r"'*[=+\-@\s]")


def guarded(text: str) -> str:
    """With an apostrophe in front if a spreadsheet could take it for a formula."""
    return "'" + text if _RISKY.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _RISKY.match(text) else text
