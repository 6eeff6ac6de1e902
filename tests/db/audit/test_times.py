from datetime import UTC, datetime, timedelta

import pytest

from db.audit import times
from db.audit.times import read_period, show_time, zone_named
from db.errors import RecordError

BERLIN = zone_named("Europe/Berlin")
DAY = ("2026-03-14 00:00:00 +01:00", "2026-03-15 00:00:00 +01:00")
DAYS = [
    "2026-03-14",
    " 20260314 ",
    "2026/3/14",
    "14.03.2026",
    "14/03/2026",
    "3/14/2026",
    "14 March 2026",
    "Mar 14, 2026",
]


@pytest.mark.parametrize(
    ("typed", "period"),
    [
        *((typed, DAY) for typed in (*DAYS, "14-Mar-26", "Saturday, 14th March 2026", "14\xa0Mar\xa02026")),
        ("2026", ("2026-01-01 00:00:00 +01:00", "2027-01-01 00:00:00 +01:00")),
        ("2026-02", ("2026-02-01 00:00:00 +01:00", "2026-03-01 00:00:00 +01:00")),
        ("March 2026", ("2026-03-01 00:00:00 +01:00", "2026-04-01 00:00:00 +02:00")),
        ("2026-03-29", ("2026-03-29 00:00:00 +01:00", "2026-03-30 00:00:00 +02:00")),
        ("2026-03-04 2:30 pm", ("2026-03-04 14:30:00 +01:00", "2026-03-04 14:31:00 +01:00")),
        ("4 March 2026 2pm", ("2026-03-04 14:00:00 +01:00", "2026-03-04 14:01:00 +01:00")),
        ("2026-03-04T14:30:05Z", ("2026-03-04 15:30:05 +01:00", "2026-03-04 15:30:06 +01:00")),
        ("2026-03-04 14:30 GMT+3", ("2026-03-04 12:30:00 +01:00", "2026-03-04 12:31:00 +01:00")),
        (DAY[0], (DAY[0], "2026-03-14 00:00:01 +01:00")),
    ],
)
def test_dates_as_people_type_them(typed, period):
    assert tuple(show_time(time, BERLIN) for time in read_period(typed, BERLIN)) == period


def test_dates_that_count_from_now():
    assert read_period("Yesterday", UTC)[1] == read_period("today", UTC)[0]
    for typed in ("7d", "1 week ago", "168 hours"):
        assert abs(datetime.now(UTC) - timedelta(days=7) - read_period(typed, BERLIN)[0]) < timedelta(minutes=9)


def test_in_january_last_months_dates_are_not_taken_for_the_coming_decembers(monkeypatch):
    class January(datetime):
        now = staticmethod(lambda zone: datetime(2027, 1, 4, 12, tzinfo=zone))

    monkeypatch.setattr(times, "datetime", January)
    for typed, start in {
        "4 January": "2027-01-04 00:00:00",
        "January": "2027-01-01 00:00:00",
        "30 seconds": "2027-01-04 11:59:30",
        "6 min": "2027-01-04 11:54:00",
        "6 months ago": "2026-07-04 12:00:00",
        "1y": "2026-01-04 12:00:00",
    }.items():
        assert show_time(read_period(typed, UTC)[0], UTC) == f"{start} +00:00"
    for typed in ("28 December", "December"):
        with pytest.raises(RecordError, match="add the year"):
            read_period(typed, UTC)


def test_a_span_back_across_a_change_of_the_clocks_is_exact():
    for days in range(30, 360, 30):
        assert abs(read_period(f"{days}d", BERLIN)[0] - read_period(f"{days}d", UTC)[0]) < timedelta(minutes=9)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("03/04/2026", "day first or month first"),
        ("3.4.26", "day first or month first"),
        ("Wed 03/04/2026", "day first or month first"),
        ("14:30 03/04/2026", "day first or month first"),
        ("6m", "minutes or months"),
        *((typed, "is not a date") for typed in ("14.30", "1h30m", "99999y", "2026-03-01 - 2026-03-14")),
        ("20260301-20260314", "is not a date"),
        ("2026-03-04 10:00 CST", "different things"),
        *((typed, "is not a date") for typed in ("2026-02-30", "soon", "12", "", "9" * 500, "monday", "9999-12-31")),
    ],
)
def test_an_ambiguous_or_wrong_date_is_refused(typed, message):
    with pytest.raises(RecordError, match=message):
        read_period(typed, BERLIN)


@pytest.mark.parametrize("name", ["Mars/Olympus", "../etc/passwd", "Europe", ""])
def test_an_unknown_zone_is_refused(name):
    with pytest.raises(RecordError, match="no time zone"):
        zone_named(name)
