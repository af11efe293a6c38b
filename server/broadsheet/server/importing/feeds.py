"""RSS and Atom."""

import re
from calendar import timegm
from datetime import UTC, datetime
from io import BytesIO
from typing import Any
from xml.sax import SAXParseException

import feedparser

from broadsheet.server.importing import entries
from broadsheet.server.importing.source import MB, Source
from broadsheet.server.importing.table import Table

#: In bytes. feedparser holds the whole feed in memory.
LARGEST = 32 * MB

_CUT_SHORT = ("no element found", "unclosed token", "unclosed CDATA section", "partial character")
_ROOT = re.compile(rb"<[a-zA-Z]")
# Any entity but a short one, such as <!ENTITY nbsp "&#160;">, can make a small feed unpack to a huge one.
_GROWING_ENTITY = re.compile(rb'<!ENTITY\s+(?!\w+\s+"(?:&#\w+;|[^&%<"]{0,40})"\s*>)\S')


def read(source: Source) -> Table:
    if source.path.stat().st_size > LARGEST:
        raise source.error(f"is larger than the limit of {LARGEST // MB} MB for RSS and Atom")
    if source.encoding:
        data, headers = "".join(source.lines()).encode(), {"content-type": "application/xml; charset=utf-8"}
    else:
        data, headers = source.path.read_bytes(), {}
    if _GROWING_ENTITY.search(_ROOT.split(data.replace(b"\0", b""), maxsplit=1)[0]):
        raise source.error("declares XML entities that nest or name other files, which are not unpacked")
    # Given a stream, feedparser fetches nothing. Its sanitiser is slow, and the HTML is stripped anyway.
    parsed = feedparser.parse(
        BytesIO(data), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    fault = parsed.get("bozo_exception")
    if not parsed.entries and not parsed.get("version"):
        raise source.error("is not an RSS or Atom feed; for another kind of file, give --format")
    # Many feeds are not well formed and still read well, but one that stops short has lost entries.
    if isinstance(fault, SAXParseException) and fault.getMessage() in _CUT_SHORT:
        raise source.error("ends before the feed does", fault.getLineNumber())
    rows = [(f"entry {number}", _entry(each, parsed.feed)) for number, each in enumerate(parsed.entries, 1)]
    return entries.table(parsed.get("version") or "rss", rows)


def _entry(entry: Any, feed: Any) -> entries.Entry:
    moment = entry.get("published_parsed") or dict.get(entry, "updated_parsed")
    pictures = [
        *entry.get("media_thumbnail", ()),
        *(each for each in entry.get("media_content", ()) if _is_picture(each)),
        *filter(_is_picture, entry.get("enclosures", ())),
    ]
    return entries.Entry(
        id=entry.get("id"),
        title=entry.get("title"),
        summary=entry.get("summary"),
        body=max((content.value for content in entry.get("content", ())), key=len, default=None),
        tags=[tag.term for tag in entry.get("tags", ()) if tag.term],
        url=entry.get("link"),
        image=next((each.get("url") or each.get("href") for each in pictures), None),
        language=feed.get("language"),
        published=moment and datetime.fromtimestamp(timegm(moment), UTC),
        author=entry.get("author"),
        source=feed.get("title"),
    )


def _is_picture(media: Any) -> bool:
    return str(media.get("medium") or media.get("type") or "image").startswith("image")
