"""Dates as people type them, and times as the trail shows them. A zone of None is the machine's own."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from db.errors import RecordError

_UNITS = {
    **{name: name for name in ("second", "minute", "hour", "day", "week", "month", "year")},
    **{"s": "second", "min": "minute", "h": "hour", "d": "day", "w": "week", "y": "year"},
}
_AGO = re.compile(rf"(\d{{1,5}}) ?({'|'.join(_UNITS)})s?(?: ago)?")
# dateutil would make some time of each of these, and not the one that was meant.
_MISREAD = re.compile(
    r"^(\d{1,3}|\d{5,7})$"
    r"|\d ?(H|M|S|HOURS?|MINUTES?|SECONDS?)\b"  # a span, such as 1h30m
    r"| - |\d{4}-\d+-\d.*\d{4}-\d+-\d|\d{8}\D+\d{8}"  # two dates
)
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def zone_named(name: str | None) -> tzinfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (OSError, ValueError, ZoneInfoNotFoundError):
        raise RecordError(f"There is no time zone {name!r}: give a name such as Europe/Berlin or UTC.") from None


def show_time(time: datetime, zone: tzinfo | None = None) -> str:
    text = time.astimezone(zone).isoformat(" ", "seconds")
    return f"{text[:19]} {text[19:]}"


def read_period(text: str, zone: tzinfo | None = None) -> tuple[datetime, datetime]:
    """The start and end of the year, month, day, minute or moment that `text` names."""
    from dateutil.relativedelta import relativedelta

    words = " ".join(text.split()).lower()
    now = datetime.now(UTC).astimezone(zone)
    if re.fullmatch(r"\d{1,5} ?m( ago)?", words):
        raise RecordError(f"{words!r} could be minutes or months: write it like 6 min or 6 months.")
    words = words.replace("today", f"{now:%Y-%m-%d}").replace("yesterday", f"{now - timedelta(days=1):%Y-%m-%d}")
    try:
        if ago := _AGO.fullmatch("0s" if words == "now" else words):
            moment = now.astimezone(UTC) - relativedelta(**{f"{_UNITS[ago[2]]}s": int(ago[1])})
            return moment, moment
        start, finest = _parse(words.upper(), now)
        end = start + relativedelta(**{f"{finest}s": 1})
        return _placed(start, zone), _placed(end, zone)
    except (ValueError, OverflowError):
        raise RecordError(
            f"{text.strip()[:80]!r} is not a date: write it like 2026-03-04, 2026-03-04 14:30 +01:00, 4 March 2026,"
            " yesterday or 7d."
        ) from None


def _placed(time: datetime, zone: tzinfo | None) -> datetime:
    return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)


def _parse(words: str, now: datetime) -> tuple[datetime, str]:
    """The time with what wasn't typed set to its lowest, and the finest field that was typed."""
    from dateutil.parser import parse

    words = re.sub(r"(UTC|GMT)(?=[+-])", "", words)  # dateutil reads GMT+3 as POSIX does, three hours behind
    if len(words) > 80 or _MISREAD.search(words):
        raise ValueError(words)
    numbers = re.search(r"(?<![\d:./-])(\d\d?)[./ -](\d\d?)(?![\d:])", words)
    if numbers and int(numbers[1]) != int(numbers[2]) and max(int(numbers[1]), int(numbers[2])) <= 12:
        raise RecordError(f"{words!r} could be day first or month first: write the year first, like 2026-03-04.")
    # Whatever differs between two readings with different defaults wasn't typed.
    low, high = (
        parse(words, default=datetime.fromisoformat(default), tzinfos=_offset_only)
        for default in ("2000-01-01 00:00:00.000000", "2004-03-02 01:01:01.000001")
    )
    typed = [field for field in _FIELDS if getattr(low, field) == getattr(high, field)]
    if not typed or typed[0] == "day":
        raise ValueError(words)
    if typed[0] == "month" and (low.month, low.day) > (now.month, now.day):
        raise RecordError(f"{words!r} has yet to come this year: add the year that you mean.")
    if typed[-1] == "microsecond" and not low.microsecond:
        typed.pop()
    implied = {field: getattr(now, field) for field in _FIELDS[: _FIELDS.index(typed[0])]}
    return low.replace(**implied), "minute" if typed[-1] == "hour" else typed[-1]  # "until 2 pm" doesn't last until 3


def _offset_only(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise RecordError(f"The time zone {name} means different things in different places: write it like +01:00.")
    return offset
