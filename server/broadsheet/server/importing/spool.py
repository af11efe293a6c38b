"""Checked records, waiting on disk in chunks of one commit each."""

import marshal
from collections.abc import Iterator
from dataclasses import fields
from datetime import datetime
from typing import IO, Any, TypeAlias

import numpy as np

from broadsheet.model import Article, Event, Reader
from broadsheet.storage.columns import EPOCH, MICROSECOND

Record: TypeAlias = Article | Reader | Event

#: Records to a commit, each of which holds the write lock for a fraction of a second.
CHUNK = {"articles": 1000, "readers": 2000, "events": 20_000}
#: A chunk ends early at this much text, so that long articles take no more memory than short ones.
CHUNK_CHARACTERS = 4_000_000


class Spool:
    """Records go in one at a time, and come out as lists. `file` is empty, and the caller closes it."""

    def __init__(self, file: IO[bytes], what: str) -> None:
        self._file, self._what, self._size = file, what, CHUNK[what]
        self._chunk: list[Any] = []
        self._characters = 0
        self._lengths: list[int] = []

    def add(self, record: Record) -> None:
        if isinstance(record, Event):  # they come in millions, so they skip the general way
            time = record.time and (record.time - EPOCH) // MICROSECOND
            self._chunk.append((record.reader, record.article, record.kind, time, record.id, record.feed))
        else:
            self._chunk.append({each.name: _packed(getattr(record, each.name)) for each in fields(record)})
            self._characters += len(record.body) + len(record.teaser) if isinstance(record, Article) else 0
        if len(self._chunk) == self._size or self._characters > CHUNK_CHARACTERS:
            self._flush()

    def _flush(self) -> None:
        if self._chunk:
            self._lengths.append(self._file.write(marshal.dumps(self._chunk)))
            self._chunk, self._characters = [], 0

    def __iter__(self) -> Iterator[list[Any]]:
        self._flush()
        self._file.seek(0)
        for length in self._lengths:
            chunk = marshal.loads(self._file.read(length))
            if self._what == "events":
                yield [
                    Event(reader, article, kind, _time(time), id, feed=feed, undated=time is None)
                    for reader, article, kind, time, id, feed in chunk
                ]
            else:
                make = Article if self._what == "articles" else Reader
                yield [make(**{name: _unpacked(value) for name, value in row.items()}) for row in chunk]


def _time(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else EPOCH + microseconds * MICROSECOND


def _packed(value: Any) -> Any:
    """A time as a whole number and a vector as bytes, which no other field is."""
    if isinstance(value, datetime):
        return (value - EPOCH) // MICROSECOND
    return value.astype(np.float32).tobytes() if isinstance(value, np.ndarray) else value


def _unpacked(value: Any) -> Any:
    if type(value) is int:
        return _time(value)
    return np.frombuffer(value, np.float32) if isinstance(value, bytes) else value
