"""A row's time: from one column, whose name may give its zone, or from a date and a time of day."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeAlias

from broadsheet.server.importing import values
from broadsheet.server.importing.columns import Layout
from broadsheet.server.importing.names import key
from broadsheet.server.importing.options import Options
from broadsheet.server.importing.times import Times
from broadsheet.server.newsroom.checks import quoted
from broadsheet.storage.columns import EPOCH, MICROSECOND

#: Gives a row's time in UTC, or None, from its cells.
Dater: TypeAlias = Callable[[Sequence[Any]], datetime | None]

_IN_UTC = re.compile(r"(utc|gmt)$")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m|sa|ch)? ?[a-z]* ?([+-][\d:]+)?", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[T ]00:00(:00(\.0+)?)?$")
_WHOLE_TIME = re.compile(r":|^\d{9}")
_HALVES = (("date", "time"), ("ngày", "giờ"))


def halves(layout: Layout, field: str) -> tuple[int, int] | None:
    """The columns that may hold the field's date and its time of day, as pub_date and pub_time do."""
    if (at := layout.fields.get(field)) is None:
        return None
    if "time_of_day" in layout.fields and field in ("published", "time"):
        return at, layout.fields["time_of_day"]
    stems = {_IN_UTC.sub("", key(layout.header[each])): each for each in (*layout.others, at)}
    for stem, day in stems.items():
        for date, time in _HALVES:
            clock = stems.get(stem.replace(date, time)) if date in stem else None
            if clock is not None and at in (day, clock):
                return day, clock
    return None


def dater(layout: Layout, field: str, options: Options, notes: Counter[str]) -> Dater:
    local, universal = Times(options, notes), Times(replace(options, timezone="UTC"), notes)

    def times(*columns: int) -> Times:
        return universal if any(_IN_UTC.search(key(layout.header[at])) for at in columns) else local

    if field not in layout.fields:
        return lambda cells: None
    at = layout.fields[field]
    read = times(at).read
    if (pair := halves(layout, field)) is None:
        return lambda cells: read(field, cells[at])
    day_at, clock_at = pair
    read_day, read_both = times(day_at).read, times(*pair).read
    named = clock_at == layout.fields.get("time_of_day")
    note = f"the columns {' and '.join(quoted(layout.header[each]) for each in pair)} are read as one time"

    def joined(cells: Sequence[Any]) -> datetime | None:
        clock = "" if isinstance(cells[clock_at], list | dict) else values.trimmed(field, cells[clock_at])
        if clock and not (named or _TIME_OF_DAY.fullmatch(clock)):
            return read(field, cells[at])
        day = _MIDNIGHT.sub("", values.trimmed(field, cells[day_at]))
        if not (clock and day) or _WHOLE_TIME.search(day):
            return read_day(field, cells[day_at])
        notes[note] += 1
        return read_both(field, f"{day} {clock}")

    return joined


class Microseconds:
    """Reads events' times as microseconds since 1970, or None."""

    def __init__(self, layout: Layout, options: Options, notes: Counter[str]) -> None:
        self._dater, self._times = dater(layout, "time", options, notes), Times(options, notes)
        self._at = None if halves(layout, "time") else layout.fields.get("time")

    def quickly(self, columns: Sequence[Sequence[Any]]) -> list[int] | None:
        return None if self._at is None else self._times.quickly(columns[self._at])

    def of(self, cells: Sequence[Any]) -> int | None:
        moment = self._dater(cells)
        return None if moment is None else (moment - EPOCH) // MICROSECOND
