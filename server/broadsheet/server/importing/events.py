"""Rows to events."""

import shlex
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from hashlib import blake2b
from typing import Any

from broadsheet.model import EVENT_KINDS, Event
from broadsheet.model.errors import InvalidArgument
from broadsheet.model.kinds import KINDS
from broadsheet.server.importing import values
from broadsheet.server.importing.columns import NAMES, Layout, key
from broadsheet.server.importing.dating import dater
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.newsroom import checks
from broadsheet.storage.columns import EPOCH, MICROSECOND

_KINDS = {name: kind.name for kind in KINDS for name in (kind.name, *kind.aliases.split())}
_CLICKED = dict.fromkeys(("1", "1.0", "true", "yes", "y", "t"), True)
_CLICKED |= dict.fromkeys(("0", "0.0", "false", "no", "n", "f"), False)


def identified(reader: str, article: str, kind: str, time: datetime | None, feed: str, rest: str) -> Event:
    """An event whose id comes from its content, so that importing it again adds nothing.

    `rest` is whatever else sets it apart. The id starts with the time, as `new_event_id`'s does, so that a
    log in order is appended to the index. Changing this recipe would double what sites import again.
    """
    micros = 0 if time is None else (time - EPOCH) // MICROSECOND
    content = f"{reader}\0{article}\0{kind}\0{micros}\0{feed}\0{rest}"
    id = f"{max(micros // 1000, 0):011x}{blake2b(content.encode(), digest_size=10).hexdigest()}"
    return Event(reader, article, kind, time, id, feed=feed, undated=time is None)


class Events:
    """Makes the events of one table. A message starts with the field's name."""

    def __init__(self, layout: Layout, options: Options, notes: Counter[str]) -> None:
        checks.choice("--kind", options.kind, EVENT_KINDS)
        self._fields, self._others, self._notes = layout.fields, layout.others, notes
        self._time, self._usual_kind = dater(layout, "time", options, notes), options.kind
        # Other columns that could name the reader, unless the operator has chosen.
        usual = () if "reader" in options.map else [key(name) for name in NAMES["events"]["reader"].split()]
        self._rivals = {at: layout.header[at] for at in layout.others if key(layout.header[at]) in usual}
        self._identifier = values.text if layout.exported else partial(values.identifier, notes)

    def events(self, position: int, cells: Sequence[Any]) -> list[Event]:
        """One event; or, for a row that was shown and clicked, an impression and a click."""
        at, identifier = self._fields, self._identifier
        reader, article = (
            identifier("reader", cells[at["reader"]]),
            identifier("article", cells[at["article"]]),
        )
        if not reader:
            self._check_no_rival(cells)
        time = self._time(cells)
        feed = identifier("feed", cells[at["feed"]]) if "feed" in at else ""
        id = identifier("id", cells[at["id"]]) if "id" in at else ""
        if time is None:
            self._notes["an event with no time is history: it shapes its reader's taste, but no trend"] += 1
            if "time" not in at:
                self._notes["no column gives the time; if one does, --map time=COLUMN"] += 1
        rest = ""
        for other in self._others:
            cell = cells[other]
            if text := (repr(cell) if isinstance(cell, list | dict) else values.text("", cell).strip()):
                rest += text + "\0"
        made: list[Event] = []
        for kind in self._kinds(cells):
            if id and not made:
                made.append(Event(reader, article, kind, time, id, feed=feed, undated=time is None))
            else:
                made.append(identified(reader, article, kind, time, feed, rest + id))
        return made

    def _check_no_rival(self, cells: Sequence[Any]) -> None:
        """Skipping rows with no account's id would lose every anonymous reader."""
        for at, name in self._rivals.items():
            if cells[at] is not None and str(cells[at]).strip():
                raise Unsettled(
                    f"reader: is empty, but {checks.quoted(name)} is not; to keep every reader, use "
                    f"--map {shlex.quote(f'reader={name}')}, or else --map this column and use --skip-bad"
                )

    def _kinds(self, cells: Sequence[Any]) -> tuple[str, ...]:
        if "kind" in self._fields and (word := values.trimmed("kind", cells[self._fields["kind"]])):
            if word in EVENT_KINDS:
                return (word,)
            kind = _KINDS.get(key(word), word)
            checks.choice("kind", kind, EVENT_KINDS)
            if key(word) != kind:
                self._notes[f"{key(word)!r} is read as {kind!r}"] += 1
            return (kind,)
        if "clicked" not in self._fields:
            return (self._usual_kind,)
        word = values.trimmed("clicked", cells[self._fields["clicked"]])
        if word.lower() not in _CLICKED:
            raise InvalidArgument(f"clicked: {checks.quoted(word)} is neither 1 nor 0, true nor false")
        self._notes["each row is an impression, and a click too if it was clicked"] += 1
        return ("impression", "click") if _CLICKED[word.lower()] else ("impression",)
