"""Rows to articles and readers."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

from broadsheet.model import Article, Reader, Vector
from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing import markup, values, vectors
from broadsheet.server.importing.columns import Layout, key
from broadsheet.server.importing.dating import dater
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.vectors import VectorFile

_TOTALS = ("total", "totals", "grandtotal", "tổng", "tổngcộng")
#: A scheduled article is not among these: its time of publication holds it back.
_UNPUBLISHED = {"draft", "autodraft", "pending", "pendingreview", "inreview", "unpublished", "private"}
_UNPUBLISHED |= {"trash", "trashed", "deleted", "removed", "rejected", "spam", "inherit", "nháp", "bảnnháp"}
#: How databases dump a missing value.
_NULLS = ("\\N", "NULL")


class Records:
    """Makes the articles or the readers of one table. A message starts with the field's name."""

    def __init__(
        self, layout: Layout, options: Options, notes: Counter[str], file: VectorFile | None
    ) -> None:
        self._layout, self._notes, self._file = layout, notes, file
        self._published, self._embargo, self._expires = (
            dater(layout, field, options, notes) for field in ("published", "embargo", "expires")
        )
        self._keep_html = options.keep_html or layout.exported
        self._text = values.text if layout.exported else values.trimmed
        self._identifier = values.text if layout.exported else partial(values.identifier, notes)

    def article(self, position: int, cells: Sequence[Any]) -> list[Article]:
        """One article, or none if its status says that it is not published."""
        row = self._by_field(cells)
        if isinstance(status := row.get("status"), str) and key(status) in _UNPUBLISHED:
            column = self._layout.header[self._layout.fields["status"]]
            self._notes[f"an article is left out if its {column} is {key(status)!r}"] += 1
            return []
        title, teaser, body = (self._prose(field, row.get(field)) for field in ("title", "teaser", "body"))
        section, url, image, language = (
            self._text(field, row.get(field)) for field in ("section", "url", "image", "language")
        )
        id = self._identifier("id", row["id"]) if "id" in row else self._derived_id(url, title, teaser, body)
        if not (title or teaser or body):
            self._check_not_total(id)
            if row.keys().isdisjoint(("title", "teaser", "body")):
                advice = "if one does, --map title=COLUMN, or title=COLUMN.KEY within an object"
                self._notes[f"no column gives a title or a body; {advice}"] += 1
        if "published" not in row:
            self._notes["no column gives the time of publication; if one does, --map published=COLUMN"] += 1
        article = Article(
            id,
            title,
            body,
            teaser=teaser,
            section=section,
            tags=self._names("tags", row.get("tags")),
            url=url,
            image=image,
            language=language,
            published=self._publication(row, cells),
            expires=self._expires(cells),
            metadata=self._metadata(row, cells),
            vector=self._vector(row, position, id),
            withdrawn=self._layout.exported and str(cells[-1]).lower() == "true",
        )
        return [article]

    def reader(self, position: int, cells: Sequence[Any]) -> list[Reader]:
        row = self._by_field(cells)
        id, interests = self._identifier("id", row["id"]), self._names("interests", row.get("interests"))
        self._check_not_total(id)
        metadata, vector = self._metadata(row, cells), self._vector(row, position, id)
        return [Reader(id, interests=interests, metadata=metadata, vector=vector)]

    def _by_field(self, cells: Sequence[Any]) -> dict[str, Any]:
        row = {field: cells[at] for field, at in self._layout.fields.items()}
        for field, cell in () if self._layout.exported else row.items():
            if cell in _NULLS and field != "id" and (field, cell) != ("title", "NULL"):
                self._notes[f"{cell} as the {field} is taken for a missing value"] += 1
                row[field] = None
        return row

    def _publication(self, row: dict[str, Any], cells: Sequence[Any]) -> datetime | None:
        published = self._published(cells)
        if "embargo" not in row or str(row["embargo"]).strip().lower() in ("false", "no", "0"):
            return published
        if (embargo := self._embargo(cells)) is None or (published and published >= embargo):
            return published
        self._notes["an article is published when its embargo ends"] += 1
        return embargo

    def _check_not_total(self, id: str) -> None:
        if key(id) in _TOTALS and not self._layout.exported:
            raise InvalidArgument(f"id: {id!r} looks like a spreadsheet's row of totals")

    def _prose(self, field: str, value: Any) -> str:
        if isinstance(value, dict) and "rendered" in value:  # as WordPress gives it
            value = value["rendered"]
        text = self._text(field, value)
        if self._keep_html or (seen := markup.stripped(field, text)) == text:
            return text
        self._notes[f"HTML is stripped from the {field}"] += 1
        return seen.strip()

    def _names(self, field: str, value: Any) -> list[str]:
        if self._layout.exported and (isinstance(value, list) or str(value).startswith("[")):
            return [values.text(field, name) for name in values.parsed(field, value)]
        return values.names(field, value)

    def _derived_id(self, url: str, *texts: str) -> str:
        if url:
            self._notes["there is no id column, so an article's id is its URL"] += 1
            return url
        if not any(texts):
            raise InvalidArgument("has no id, URL or text")
        self._notes["there is no id column, so an article's id is made from its title and text"] += 1
        content = unicodedata.normalize("NFC", "\0".join(" ".join(text.split()) for text in texts))
        return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()

    def _metadata(self, row: dict[str, Any], cells: Sequence[Any]) -> dict[str, Any]:
        given = values.parsed("metadata", row.get("metadata"))
        if not isinstance(given, dict | None):
            raise InvalidArgument("metadata: must be a JSON object")
        metadata = {}
        for at in self._layout.others:
            read = values.trimmed if isinstance(cells[at], str) else values.plain
            if (value := read("metadata", cells[at])) not in (None, "", "\\N"):
                metadata[self._layout.header[at]] = value
        return metadata | (given or {})

    def _vector(self, row: dict[str, Any], position: int, id: str) -> Vector | None:
        if self._file is None:
            return vectors.from_cell(row.get("vector"))
        return self._file.get(position, id)
