"""RSS and Atom."""

import re
from calendar import timegm
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from typing import Any
from xml.sax import SAXParseException

import feedparser

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import entries
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.source import MB, Source
from broadsheet.server.importing.table import Table
from broadsheet.server.importing.times import Times

#: In bytes. feedparser holds the whole feed in memory.
LARGEST = 32 * MB

_CUT_SHORT = ("no element found", "unclosed token", "unclosed CDATA section", "partial character")
_ROOT = re.compile(rb"<[a-zA-Z]")
# Any entity but a short one, such as <!ENTITY nbsp "&#160;">, can make a small feed unpack to a huge one.
_GROWING_ENTITY = re.compile(rb'<!ENTITY\s+(?!\w+\s+"(?:&#\w+;|[^&%<"]{0,40})"\s*>)\S')
#: In any language, before a day and a month's name. Italian's "mar," is not March.
_WEEKDAY = re.compile(r"^[^\d,]+, *(?=\d\d? [^\W\d])")
#: Zones that are ambiguous elsewhere, but North American in a feed, as feedparser knows.
_AMERICAN = re.compile(r" (CST|A[SD]T|[AECMP]T)$")


def read(source: Source, options: Options) -> Table:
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
    dates = _Dates(options)
    rows = [
        (f"entry {number}", _entry(each, parsed.feed, dates)) for number, each in enumerate(parsed.entries, 1)
    ]
    return replace(entries.table(parsed.get("version") or "rss", rows), notes=dates.notes)


class _Dates:
    """Reads as a table's times are read, but notes a missing zone or an unknown form and goes on."""

    def __init__(self, options: Options) -> None:
        self.notes: Counter[str] = Counter()
        self._times = Times(options, self.notes)
        self._assuming = Times(replace(options, timezone=options.timezone or "UTC"), Counter())
        self._patterned = "%" in (options.time_format or "")

    def of(self, entry: Any) -> datetime | None:
        """Raises Unsettled if the day itself is in doubt."""
        written = [name for name in ("published", "updated") if dict.get(entry, name)]
        for name in written:
            if moment := self._read(entry[name], dict.get(entry, f"{name}_parsed")):
                return moment.replace(microsecond=0)
        if written:
            self.notes["a date cannot be read, so the entry is served at once; see --time-format"] += 1
        return None

    def _read(self, text: str, parsed: Any) -> datetime | None:
        guess = datetime.fromtimestamp(timegm(parsed), UTC) if parsed else None
        try:
            return self._exactly(text, guess)
        except Unsettled:
            raise
        except InvalidArgument:
            if guess:
                self.notes["a date in an unusual form is read by a best guess; see --time-format"] += 1
            return guess

    def _exactly(self, text: str, guess: datetime | None) -> datetime | None:
        if not self._patterned:
            text = _WEEKDAY.sub("", text)
        try:
            return self._times.read("published", text)
        except Unsettled:
            if guess and _AMERICAN.search(text):
                return guess
            moment = self._assuming.read("published", text)
            self.notes["a time with no known zone is read as UTC; if it is not, use --timezone"] += 1
            return moment


def _entry(entry: Any, feed: Any, dates: _Dates) -> entries.Entry | InvalidArgument:
    try:
        published = dates.of(entry)
    except Unsettled as error:
        return error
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
        published=published,
        author=entry.get("author"),
        source=feed.get("title"),
        status=entry.get("wp_status"),
    )


def _is_picture(media: Any) -> bool:
    return str(media.get("medium") or media.get("type") or "image").startswith("image")
