"""News sitemaps: sitemaps.org's format, with Google's extension for news."""

from io import BytesIO
from xml.etree.ElementTree import Element, ParseError, iterparse

from broadsheet.server.importing.entries import Entry, table
from broadsheet.server.importing.markup import Plain
from broadsheet.server.importing.source import Source
from broadsheet.server.importing.table import Table


def read(source: Source, data: bytes) -> Table:
    """`data` has passed `xml_files.document`."""
    found: list[tuple[str, Entry]] = []
    others = 0
    try:
        for _, element in iterparse(BytesIO(data)):
            if element.tag.rpartition("}")[2] == "url":
                if element.find("{*}news") is None:
                    others += 1
                else:
                    found.append((f"entry {len(found) + others + 1}", _entry(element)))
                element.clear()
    except ParseError as error:
        raise source.error(f"is not well-formed XML: {error}") from None
    if others and not found:
        raise source.error("is a sitemap with no news entries, so it gives no titles")
    made = table("news sitemap", found)
    if others:
        made.notes["an address with no news entry is left out"] = others
    return made


def _entry(url: Element) -> Entry:
    def text(*steps: str) -> str | None:
        return (url.findtext("/".join(f"{{*}}{step}" for step in steps)) or "").strip() or None

    return Entry(
        title=Plain(text("news", "title") or ""),
        tags=text("news", "keywords"),
        url=text("loc"),
        image=text("image", "loc"),
        language=text("news", "publication", "language"),
        published=text("news", "publication_date"),
        source=text("news", "publication", "name"),
    )
