"""Times as people write them. Whatever could mean two moments asks for a flag."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.values import ROUNDED
from broadsheet.server.newsroom.checks import quoted
from broadsheet.storage.columns import EPOCH, MICROSECOND

#: Microseconds in each unit that `--time-format` can name, beside "excel".
_UNITS = {"seconds": 1_000_000, "milliseconds": 1000, "microseconds": 1}
_EXCEL_EPOCH = datetime(1899, 12, 30)
_LAST = datetime.max.replace(tzinfo=UTC)

_LONGEST = 100
_NOTHING = {"", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "\\n", "-", "0000-00-00 00:00:00"}
_NOTHING |= {"0000-00-00"}
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_COMPACT = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?")
_DATE_AND_HOUR = re.compile(r"20\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])")
_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?) ?([/. -]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
#: As Apache and nginx write it: [05/Mar/2024:08:30:00 +0000].
_LOGGED = re.compile(r"\[?(\d\d?/[A-Za-z]{3}/\d{4}:\d\d:\d\d:\d\d( [+-]\d{4})?)\]?")
#: Microseconds from 2001 to 2033, in which a Unix time has only one reading.
_RECENT = range(10**15, 2 * 10**15)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?")
# dateutil reads GMT+7 as POSIX does, seven hours *behind*. People mean ahead.
_NAMED_OFFSET = re.compile(r"\(?(?:UTC|GMT) ?([+-]\d\d?(?::?\d\d)?)\)?( \(.*\))?")
#: The abbreviations that RFC 822 fixes, in hours. CST is left out: it is China's too.
_ZONES = {"UTC": 0, "UT": 0, "GMT": 0, "Z": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6}
_ZONES |= {"PST": -8, "PDT": -7}
#: Words before a numeric date, in any language: "Thứ ba, 5/3/2024".
_WEEKDAY = re.compile(r"^[^\d,]+, ?$")
_ORDER_ADVICE, _ZONE_ADVICE = "--day-first or --month-first", "--timezone, such as UTC or Asia/Ho_Chi_Minh"


class _Words(parser.parserinfo):
    # Vietnamese spreadsheets write SA and CH, which would pass for the names of zones.
    AMPM = [("am", "a", "sa"), ("pm", "p", "ch")]  # type: ignore[list-item]


_PARSER = parser.parser(_Words())


class Times:
    """Reads the times of one file."""

    def __init__(self, options: Options, notes: Counter[str]) -> None:
        self._zone = _zone(options.timezone) if options.timezone else None
        self._day_first, self._format, self._notes = options.day_first, options.time_format, notes
        self._pattern = self._format if "%" in (self._format or "") else None
        if self._format and not self._pattern and self._format not in (*_UNITS, "excel"):
            raise InvalidArgument(
                f"--time-format: give a pattern like '%d/%m/%Y %H:%M', or one of {', '.join(_UNITS)}, excel"
            )

    def read(self, field: str, value: Any) -> datetime | None:
        """A cell as a time in UTC, or None if it is empty."""
        try:
            moment = self._moment(value)
            if moment is None or (isinstance(moment, datetime) and moment.tzinfo is UTC):
                return moment
            return self._in_utc(moment)
        except Unsettled as error:
            raise Unsettled(f"{field}: {quoted(str(value))} {error}") from None
        except InvalidArgument as error:
            raise InvalidArgument(f"{field}: {quoted(str(value))} {error}") from None
        except (ValueError, ArithmeticError):
            advice = f"that fits {self._format!r}" if self._format else "in a known form; see --time-format"
            raise InvalidArgument(f"{field}: {quoted(str(value))} is not a time {advice}") from None

    def quickly(self, cells: Sequence[Any]) -> list[int] | None:
        """A column as microseconds since 1970, if it is all recent Unix times or all ISO 8601 with zones."""
        kinds = set(map(type, cells))
        with suppress(ValueError, TypeError):
            if self._format or len(kinds) > 1:
                return None
            if kinds == {int} or (kinds == {str} and "".join(cells).isdecimal()):
                numbers = list(map(int, cells))
                first, last = min(numbers), max(numbers)
                for scale in _UNITS.values():
                    if first * scale in _RECENT and last * scale in _RECENT:
                        return [number * scale for number in numbers]
                return None
            moments = map(datetime.fromisoformat, cells) if kinds == {str} else cells
            numbers = [(moment - EPOCH) // MICROSECOND for moment in moments]
            return numbers if min(numbers) in _RECENT and max(numbers) in _RECENT else None
        return None

    def _moment(self, value: Any) -> date | None:
        if isinstance(value, str):
            return self._written(value.strip())
        return value if value is None or isinstance(value, date) else self._written(str(value))

    def _written(self, text: str) -> date | None:
        if text.lower() in _NOTHING:
            return None
        if self._pattern:
            return datetime.strptime(text, self._pattern)
        if text.isdecimal() or _NUMBER.fullmatch(text):
            return self._counted(text)
        if len(text) > _LONGEST:
            raise InvalidArgument("is too long to be a time")
        if ROUNDED.fullmatch(text):
            raise InvalidArgument("was rounded by a spreadsheet; export the column again as text")
        with suppress(ValueError):
            return _iso(text)
        if logged := _LOGGED.fullmatch(text):
            return datetime.strptime(logged[1], "%d/%b/%Y:%H:%M:%S %z" if logged[2] else "%d/%b/%Y:%H:%M:%S")
        text = _NAMED_OFFSET.sub(r" \1", " ".join(text.split()))
        if not (numeric := _DAY_AND_MONTH.search(text)):
            return self._spelled(text)
        before = _WEEKDAY.sub("", text[: numeric.start()])
        moment = self._spelled(before + self._ordered(numeric) + text[numeric.end() :])
        if self._day_first is None:  # one message names every flag that the file is likely to need
            if self._zone is None and isinstance(moment, datetime) and moment.utcoffset() is None:
                raise Unsettled(f"needs {_ORDER_ADVICE}, and {_ZONE_ADVICE}")
            if (first := int(numeric[1])) != (second := int(numeric[3])) and max(first, second) <= 12:
                raise Unsettled(f"could have the day or the month first; use {_ORDER_ADVICE}")
        return moment

    def _spelled(self, text: str) -> date:
        with suppress(ValueError):
            return _iso(text)
        # What the text leaves out is filled from the default, so two defaults show what is missing.
        one = _PARSER.parse(text, datetime(2000, 1, 1), tzinfos=self._abbreviated)
        other = _PARSER.parse(text, datetime(2004, 3, 3, 1), ignoretz=True)
        if one.date() != other.date():
            raise InvalidArgument("needs a day, a month and a year")
        return one if one.hour == other.hour else one.date()

    def _abbreviated(self, name: str | None, offset: int | None) -> tzinfo | None:
        if offset is not None:
            return timezone(timedelta(seconds=offset))
        if name in _ZONES:
            return timezone(timedelta(hours=_ZONES[name]))
        if name and self._zone:
            self._notes[f"{name!r} after a time is taken to mean the zone {self._zone}"] += 1
        return None

    def _counted(self, text: str) -> date:
        number = int(text) if text.isdecimal() else float(text)
        if self._format == "excel":
            return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
        if self._format:
            return EPOCH + MICROSECOND * (number * _UNITS[self._format])
        if len(text) in (8, 12, 14) and _COMPACT.fullmatch(text):
            return _iso(f"{text[:8]}T{text[8:]}".rstrip("T"))
        if text[0] == "2" and _DATE_AND_HOUR.fullmatch(text):
            raise Unsettled(
                "could be a date and an hour, or a Unix time; use --time-format %Y%m%d%H and --timezone, "
                "or --time-format seconds"
            )
        if number < 1e8:  # before 1973: more likely a count of days
            # No flag would mend a year, or a stand-in for none such as 0.
            raise (InvalidArgument if number < 10_000 else Unsettled)(
                "is too small for a Unix time; use --time-format seconds, or for a spreadsheet's count of "
                "days, --time-format excel and --timezone"
            )
        # Between 1973 and 5138, the four units do not overlap.
        scale = 1_000_000 if number < 1e11 else 1000 if number < 1e14 else 1
        return EPOCH + MICROSECOND * (number * scale if number < 1e17 else number // 1000)

    def _ordered(self, match: re.Match[str]) -> str:
        """A numeric date as ISO 8601."""
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        day_first = first > 12 if self._day_first is None else self._day_first
        day, month = (first, second) if day_first else (second, first)
        if month > 12 and self._day_first is not None:
            raise InvalidArgument(f"does not have the {'day' if day_first else 'month'} first")
        return date(year if year > 99 else year + (2000 if year < 69 else 1900), month, day).isoformat()

    def _in_utc(self, moment: date) -> datetime:
        if not isinstance(moment, datetime):
            self._notes[f"a date with no time of day is read as midnight, {self._zone or 'UTC'}"] += 1
            moment = datetime(moment.year, moment.month, moment.day, tzinfo=self._zone or UTC)
        elif moment.utcoffset() is None:
            if self._zone is None:
                raise Unsettled(f"has no known time zone; use {_ZONE_ADVICE}")
            moment = moment.replace(tzinfo=self._zone)
        if moment.date() == date.max and moment - _LAST > timedelta(0):  # the usual way to write "never"
            return _LAST
        return moment.astimezone(UTC)


def is_blank(value: Any) -> bool:
    """Whether a cell says that there is no time, or nothing at all."""
    return str(value).strip().lower() in _NOTHING


def _iso(text: str) -> date:
    return date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)


def _zone(name: str) -> tzinfo:
    try:
        if match := _OFFSET.fullmatch(name):
            offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
            return timezone(offset if match[1] == "+" else -offset)
        return UTC if name.upper() == "UTC" else ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        raise InvalidArgument(
            f"--timezone: {quoted(name)} is unknown; use UTC, a name like Europe/London, or +07:00"
        ) from None
