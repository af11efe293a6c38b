"""Whether a row is for publication, however its system says so."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from broadsheet.server.importing import names, values
from broadsheet.server.importing.columns import Layout, inner_key
from broadsheet.server.importing.names import LATER_NAMES, NAMES, VAGUE_NAMES, key, keys
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.times import is_blank
from broadsheet.server.newsroom.checks import quoted

_ROLES = ("is_published", "is_draft", "status", "password", "type")
_NAMED = {role: keys(f"{NAMES['articles'].get(role, '')} {LATER_NAMES['articles'][role]}") for role in _ROLES}
_NAMED |= {"deleted": keys(names.DELETED)}
_VAGUE = {role: keys(words) for role, words in VAGUE_NAMES.items()}
_CREATED = {name + suffix for name in keys(names.CREATED) for suffix in ("", "utc", "gmt", "ms")}


class Verdict(NamedTuple):
    #: Why the row is left out, as the end of "an article is left out if ..."; empty if it is published.
    reason: str
    #: Whether a stored copy goes too. It does only where the row says outright that it is not published.
    withdraws: bool = False
    #: Whether it outweighs a missing time of publication. "Not deleted" does not.
    sure: bool = True


PUBLISHED, _NOT_BARRED = Verdict(""), Verdict("", sure=False)


class _Mark(NamedTuple):
    """A column that bears on publication."""

    at: int
    name: str
    #: One of `_ROLES`; "deleted" for the time of that; or "mapped" for a status of unknown sense.
    role: str
    vague: bool
    #: Whether the first rows hold nothing but true and false.
    two_valued: bool


class Publication:
    def __init__(self, layout: Layout, options: Options, notes: Counter[str]) -> None:
        self._notes, self._marks = notes, [] if layout.exported else list(_marks(layout, options))
        self._publish, self._leave_out = (
            set(map(key, words)) for words in (options.publish, options.leave_out)
        )
        self._time_at, self._id_at = layout.fields.get("published"), layout.fields.get("id")
        self._exported = layout.exported
        self._created = [at for at in layout.others if inner_key(layout.header[at]) in _CREATED]
        times = (layout.fields[field] for field in ("published", "embargo") if field in layout.fields)
        self._opening = [at for at in times if inner_key(layout.header[at]) not in _CREATED]
        self._unused = self._publish | self._leave_out
        if self._unused and not self._marks:
            raise Unsettled("has no status or type for --publish or --leave-out; use --map status=COLUMN")

    def of(self, cells: Sequence[Any]) -> Verdict | None:
        """None if the row says nothing about it."""
        if self._exported:
            return None
        said = [verdict for mark in self._marks if (verdict := self._verdict(mark, cells))]
        if against := [verdict for verdict in said if verdict.reason]:
            return max(against, key=lambda verdict: verdict.withdraws)
        if self._id_at is not None and str(cells[self._id_at]).startswith(names.DRAFT_ID_PREFIXES):
            return Verdict("its id marks it as a draft", withdraws=True)
        created = any(not is_blank(cells[at]) for at in self._created)
        if created and self._undated(cells) and PUBLISHED not in said:
            return Verdict("it has a time of creation but none of publication")
        return PUBLISHED if PUBLISHED in said else None

    @property
    def dated_by_creation(self) -> bool:
        """Whether a time of creation stands in for that of publication."""
        return self._time_at is not None and not self._opening

    def finish(self) -> None:
        for word in sorted(self._unused):
            self._notes[f"no row has the status or type {quoted(word)}"] = 0

    def _undated(self, cells: Sequence[Any]) -> bool:
        """Whether the table gives times of publication, and this row has none."""
        return self._time_at in self._opening and all(is_blank(cells[at]) for at in self._opening)

    def _verdict(self, mark: _Mark, cells: Sequence[Any]) -> Verdict | None:
        cell = _unwrapped(cells[mark.at])
        if isinstance(cell, list | dict):
            if cell and not mark.vague and mark.role in ("is_published", "is_draft", "status", "mapped"):
                raise Unsettled(f"{mark.name}: holds several values; use --map status=COLUMN.KEY for one")
            return None
        text = values.trimmed("status", cell)
        if mark.role in ("password", "deleted"):
            unset = is_blank(text) or text.lower() in ("false", "0")
            return None if unset else Verdict(f"its {mark.name} is set", withdraws=True)
        if is_blank(text):  # as a box that is not ticked is exported
            unticked = mark.role == "is_published" and mark.two_valued and not mark.vague
            return Verdict(f"its {mark.name} is empty") if unticked else None
        word = key(text)
        self._unused.discard(word)
        reason = f"its {mark.name} is {quoted(text.lower())}"
        if word in self._publish:
            return None if mark.role == "type" else PUBLISHED
        if word in self._leave_out:
            return Verdict(reason, withdraws=True)
        if mark.role != "type":
            return self._by_status(mark, text, reason, cells)
        other = word in names.OTHER_TYPES or text.startswith(names.OTHER_TYPE_PREFIXES)
        if other or not (mark.vague or word in names.STORY_TYPES):
            return Verdict(f"{reason}; --publish takes a type for stories")
        return None

    def _by_status(self, mark: _Mark, text: str, reason: str, cells: Sequence[Any]) -> Verdict | None:
        word, truth = key(text), values.truth(text)
        if truth is not None and (mark.two_valued or not mark.vague):
            if mark.role == "mapped":
                raise Unsettled(
                    f"status: is {quoted(text)}, and the name does not say what that means; "
                    "use --map is_published=COLUMN or --map is_draft=COLUMN"
                )
            if truth == (mark.role == "is_draft"):
                return Verdict(reason, withdraws=True)
            sure = not mark.vague and (mark.role != "is_draft" or "draft" in key(mark.name))
            return PUBLISHED if sure else _NOT_BARRED
        if word in names.UNPUBLISHED:
            return Verdict(reason, withdraws=True)
        if word in names.SCHEDULED or word == "embargoed":  # only its time can hold it back
            if any(not is_blank(cells[at]) for at in self._opening):
                return PUBLISHED
            if self._time_at is not None or word == "embargoed":
                return Verdict(f"{reason}, with no time of publication")
            self._notes[f"an article is served at once although {reason}, as no column gives its time"] += 1
            return PUBLISHED
        if word in names.PUBLISHED:
            return None if mark.vague else PUBLISHED
        if not mark.vague and len(self._notes) < 100:
            self._notes[f"an article is imported although {reason}, which is unknown; see --leave-out"] += 1
        return None


def _unwrapped(cell: Any) -> Any:
    """The one value in ["draft"], {"name": "draft", "id": 3} or [{"value": false}]; else the cell itself."""
    if isinstance(cell, dict) and (inner := cell.keys() & {"value", "name"} or cell.keys()):
        return _unwrapped(cell[min(inner)]) if len(inner) == 1 else cell
    return _unwrapped(cell[0]) if isinstance(cell, list) and len(cell) == 1 else cell


def _marks(layout: Layout, options: Options) -> Iterator[_Mark]:
    mapped = {layout.fields[role]: role for role in _ROLES if role in options.map}
    for at in sorted({*layout.others, *(layout.fields[role] for role in _ROLES if role in layout.fields)}):
        name = inner_key(layout.header[at])
        known = [
            (role, names is _VAGUE) for names in (_NAMED, _VAGUE) for role in names if name in names[role]
        ]
        if at in mapped:
            senses = [role for role, _ in known if role in ("is_published", "is_draft", "status")]
            known = [((*senses, "mapped")[0] if mapped[at] == "status" else mapped[at], False)]
        elif known and known[0][0] in options.map:  # the operator has chosen another
            continue
        for role, vague in known[:1]:
            first = [_unwrapped(cells[at]) for cells in layout.sample]
            # A flag may be empty in all of the first rows, and set in a later one.
            unset = vague and role == "is_draft" and all(cell in (None, "") for cell in first)
            two_valued = unset or values.all_truths(first)
            yield _Mark(at, quoted(layout.header[at])[1:-1], role, vague, two_valued)
