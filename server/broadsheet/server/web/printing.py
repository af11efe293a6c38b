"""Editions as JSON and Atom, each encoded once for as long as it holds."""

import hashlib
import json
import re
import threading
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, tostring

from broadsheet.model import Edition
from broadsheet.server.newsroom.editions import edition, position_of
from broadsheet.server.newsroom.mirror import Mirror
from broadsheet.storage import articles

TYPES = {"json": "application/json", "atom": "application/atom+xml; charset=utf-8"}
_HELD_BYTES = 64 << 20
_NEVER = datetime(1970, 1, 1, tzinfo=UTC)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# http, https, or no scheme at all. Browsers ignore spaces and control characters when they read one.
_HARMLESS = re.compile(r"https?://|[^:]*(?:[/?#]|$)", re.IGNORECASE)


def harmless(url: str) -> str:
    """The URL, or nothing if following it could run a script."""
    return url if _HARMLESS.match(url) else ""


class Print(NamedTuple):
    body: bytes
    etag: str


class Printer:
    def __init__(self, mirror: Mirror, metadata: Sequence[str]) -> None:
        self._mirror, self._metadata = mirror, metadata
        self._lock = threading.Lock()
        self._steering: object = None
        self._prints: dict[tuple[object, ...], tuple[object, Print]] = {}
        self._bytes = 0

    def get(self, cluster: int | None, format: str, limit: int | None) -> Print:
        """Raises NotFound. The same edition has the same bytes, and so the same ETag, on every server."""
        with self._lock:  # so that a crowd of requests after a change costs one encoding
            view, now = self._mirror.view, self._mirror.clock().timestamp()
            position = None if cluster is None else position_of(view, cluster)
            if view.steering is not self._steering or self._bytes > _HELD_BYTES:
                self._steering, self._prints, self._bytes = view.steering, {}, 0
            allowed, plan = view.steering.plan(cluster, now)
            key = (cluster, format, limit, allowed)
            if key not in self._prints or self._prints[key][0] is not plan:
                made = edition(view, position, limit, now)
                body = _json(made, self._shown(made)) if format == "json" else _atom(made)
                self._prints[key] = plan, Print(body, hashlib.blake2b(body, digest_size=12).hexdigest())
                self._bytes += len(body) + len(allowed.mask) // 16
            return self._prints[key][1]

    def _shown(self, made: Edition) -> dict[str, dict[str, Any]]:
        """The metadata that the operator allows, by article."""
        if not self._metadata:
            return {}
        with self._mirror.database.read() as transaction:
            found = articles.get(transaction, [item.article.id for item in made.items], opening=0)
        return {
            each.id: {key: each.metadata[key] for key in self._metadata if key in each.metadata}
            for each in found
        }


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
