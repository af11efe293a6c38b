"""Editions as JSON and Atom."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from broadsheet.model import Edition
from broadsheet.server.newsroom.newsroom import Newsroom
from broadsheet.storage import articles

TYPES = {"json": "application/json", "atom": "application/atom+xml; charset=utf-8"}
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# http, https, or no scheme at all. Browsers ignore spaces and control characters when they read one.
_HARMLESS = re.compile(r"https?://|[^:]*(?:[/?#]|$)", re.IGNORECASE)


def harmless(url: str) -> str:
    """The URL, or nothing if following it could run a script."""
    return url if _HARMLESS.match(url) else ""


class Printer:
    def __init__(self, room: Newsroom, metadata: Sequence[str]) -> None:
        self._room, self._metadata = room, metadata

    def get(self, cluster: int | None, format: str, limit: int | None) -> bytes:
        """Raises NotFound. The same edition has the same bytes, and so the same ETag, on every server."""
        return self._room.editions.encoded(cluster, limit, self._json if format == "json" else _atom)

    def bare(self, cluster: int | None, limit: int | None) -> bytes:
        """The JSON without any metadata, which needs no database."""
        return _json(self._room.editions.get(cluster, limit), {})

    def _json(self, made: Edition) -> bytes:
        """With the metadata that the operator allows."""
        shown = {}
        if self._metadata:
            with self._room.database.read() as transaction:
                for each in articles.get(transaction, [item.article.id for item in made.items], opening=0):
                    shown[each.id] = {
                        key: each.metadata[key] for key in self._metadata if key in each.metadata
                    }
        return _json(made, shown)


def _json(made: Edition, metadata: Mapping[str, Mapping[str, Any]]) -> bytes:
    items = [
        {
            "article": {
                "id": item.article.id,
                "title": item.article.title,
                "teaser": item.article.teaser,
                "section": item.article.section,
                "url": harmless(item.article.url),
                "image": harmless(item.article.image),
                "published": item.article.published,
                "metadata": metadata.get(item.article.id, {}),
            },
            "score": round(item.score, 4),
            "reason": item.reason,
        }
        for item in made.items
    ]
    whole = {"cluster": made.cluster, "label": made.label, "made": made.made, "items": items}
    return json.dumps(whole, default=datetime.isoformat, ensure_ascii=False, separators=(",", ":")).encode()


def _atom(made: Edition) -> bytes:
    """RFC 4287. Entries are in the edition's order."""

    def add(parent: Element, **texts: str) -> None:
        for name, text in texts.items():
            SubElement(parent, name).text = text

    name = made.cluster or "front"
    updated = made.made or max((item.article.published or _NEVER for item in made.items), default=_NEVER)
    feed = Element("feed", xmlns="http://www.w3.org/2005/Atom")
    add(feed, id=f"urn:broadsheet:edition:{name}", title=made.label, updated=updated.isoformat())
    add(SubElement(feed, "author"), name=made.label)
    SubElement(feed, "link", rel="self", href=f"{name}.atom")
    for article in (item.article for item in made.items):
        entry = SubElement(feed, "entry")
        add(entry, id=f"urn:broadsheet:article:{quote(article.id, safe='')}", title=article.title)
        add(entry, updated=(article.published or updated).isoformat())
        if article.published:
            add(entry, published=article.published.isoformat())
        if url := harmless(article.url):
            SubElement(entry, "link", href=url)
        add(entry, **{"summary" if url else "content": article.teaser})  # it must have a link or content
        if image := harmless(article.image):
            SubElement(entry, "link", rel="enclosure", href=image)
        if article.section:
            SubElement(entry, "category", term=article.section)
    return _NOT_XML.sub("", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(feed, "unicode")}').encode()
