from collections import Counter
from datetime import UTC, datetime

import pytest

from broadsheet.model.errors import InvalidArgument
from broadsheet.server.importing.options import Options, Unsettled
from broadsheet.server.importing.times import Times

WHEN = datetime(2024, 3, 5, 14, 30, tzinfo=UTC)


def read(value, **options):
    return Times(Options(**options), Counter()).read("time", value)


@pytest.mark.parametrize(
    "value",
    [
        "2024-03-05T14:30:00Z",
        " 2024-03-05 21:30+07:00 ",
        "2024-03-05 14:30:00 UTC",
        "2024/03/05 14:30 +0000",
        "Tue, 05 Mar 2024 09:30:00 EST",
        "March 5th, 2024 at 2:30 pm GMT",
        "5 March 2024, 21:30 (GMT+7)",
        "05-Mar-2024 20:00 UTC+05:30",
        "Tue Mar 05 2024 21:30:00 GMT+0700 (Indochina Time)",
        "1709649000",
        "1709649000.0",
        "1709649000000",
        1709649000000000,
        1709649000000000000,
        1709649000.0,
    ],
)
def test_forms_that_need_no_flag(value):
    assert read(value) == read(value, timezone="Asia/Tokyo") == read(value, day_first=True) == WHEN


@pytest.mark.parametrize(
    ("value", "options"),
    [
        ("2024-03-05 21:30", {"timezone": "Asia/Ho_Chi_Minh"}),
        ("2024-03-05 09:30", {"timezone": "-05:00"}),
        ("20240305143000", {"timezone": "utc"}),
        ("5 Mar 2024 15:30 CET", {"timezone": "Europe/Paris"}),
        ("05/03/2024 14:30Z", {"day_first": True}),
        ("14:30 5.3.24", {"day_first": True, "timezone": "UTC"}),
        ("05/03/2024 9:30:00 CH", {"day_first": True, "timezone": "+07:00"}),
        ("05/03/2024 9:30 SA", {"day_first": True, "timezone": "-05:00"}),
        ("Thứ ba, 5/3/2024, 21:30 (GMT+7)", {"day_first": True}),
        ("3/5/2024 2:30:00 PM", {"day_first": False, "timezone": "UTC"}),
        ("ngày 5 tháng 3 2024 14h30", {"time_format": "ngày %d tháng %m %Y %Hh%M", "timezone": "UTC"}),
        ("45356.604166667", {"time_format": "excel", "timezone": "UTC"}),
    ],
)
def test_forms_that_a_flag_settles(value, options):
    assert read(value, **options) == WHEN
    with pytest.raises(InvalidArgument, match="--(timezone|day-first|time-format)"):
        read(value)


@pytest.mark.parametrize(
    "value", ["01/02/2024", "1.2.24 10:00Z", "Tue, 5-3-2024", "05 03 2024", "2024-03-05 10:00"]
)
def test_nothing_ambiguous_is_guessed(value):
    with pytest.raises(Unsettled):
        read(value)


@pytest.mark.parametrize("value", ["26/12/2024 08:00", "01/02/2024 08:00"])
def test_one_message_names_both_flags_that_local_times_need(value):
    with pytest.raises(Unsettled, match="--day-first or --month-first, and --timezone"):
        read(value)


def test_an_abbreviation_that_the_flag_overrules_is_reported():
    Times(Options(timezone="UTC"), notes := Counter()).read("time", "5 Mar 2024 15:30 CET")
    assert notes == {"'CET' after a time is taken to mean the zone UTC": 1}


def test_a_day_above_twelve_settles_itself_but_may_not_defy_the_flag():
    assert read("13/02/2024") == read("02/13/2024") == datetime(2024, 2, 13, tzinfo=UTC)
    with pytest.raises(InvalidArgument, match="does not have the day first"):
        read("02/13/2024", day_first=True)


def test_a_date_alone_is_midnight():
    assert read("2024-03-05") == read("5 March 2024") == read("20240305") == WHEN.replace(hour=0, minute=0)
    assert read("2024-03-05", timezone="+07:00") == datetime(2024, 3, 4, 17, tzinfo=UTC)


def test_milliseconds_are_exact():
    assert read("1709649000123").microsecond == 123_000


@pytest.mark.parametrize("value", [None, "", " ", "NULL", "\\N", float("nan"), "0000-00-00 00:00:00"])
def test_no_time(value):
    assert read(value) is None


@pytest.mark.parametrize(
    "value",
    [
        "soon",
        "March 2024",
        "14:30",
        "2024",
        "0",
        "-5",
        "31/02/2024",
        "1.70965E+12",
        "9" * 30,
        True,
        [1],
        "1e999",
    ],
)
def test_what_is_not_a_time(value):
    with pytest.raises(InvalidArgument, match="^time: "):
        read(value, timezone="UTC")


@pytest.mark.parametrize("options", [{"timezone": "Mars/Base"}, {"timezone": "+99"}, {"time_format": "days"}])
def test_bad_flags(options):
    with pytest.raises(InvalidArgument, match="^--time"):
        read("", **options)
