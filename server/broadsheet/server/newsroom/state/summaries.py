"""What lists show of each article, held compactly."""

import marshal
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from broadsheet.model import Article, Summary

TEASER = 200
_UNPACKED = 4096


def summary_of(article: Article) -> Summary:
    teaser = article.teaser or " ".join(article.body[:TEASER].split())
    if not article.teaser and len(article.body) > TEASER:
        teaser = (teaser.rpartition(" ")[0] if " " in teaser[-40:] else teaser[: TEASER - 1]) + "…"
    return Summary(
        article.id, article.title, teaser, article.section, article.url, article.image, article.published
    )


def _pack(summary: Summary) -> bytes:
    published = summary.published.isoformat() if summary.published else None
    texts = summary.id, summary.title, summary.teaser, summary.section, summary.url, summary.image
    return marshal.dumps((texts, published))


def _unpack(packed: bytes) -> Summary:
    (id, title, teaser, section, url, image), published = marshal.loads(packed)
    return Summary(id, title, teaser, section, url, image, published and datetime.fromisoformat(published))


class Summaries:
    """Summaries by row. One thread writes, and any number read.

    Each is one string of bytes, which is smaller than the objects that it stands for, and which the garbage
    collector does not visit. Only those in demand are kept as objects too.
    """

    def __init__(self) -> None:
        self._packed: list[bytes] = []
        self._unpack = lru_cache(_UNPACKED)(_unpack)

    def __getitem__(self, row: int) -> Summary:
        return self._unpack(self._packed[row])

    def __setitem__(self, row: int, summary: Summary) -> None:
        """Replaces a summary, or with the first row that has none, adds one."""
        self._packed[row : row + 1] = [_pack(summary)]

    def __len__(self) -> int:
        return len(self._packed)

    def __iter__(self) -> Iterator[Summary]:
        return map(_unpack, self._packed)
