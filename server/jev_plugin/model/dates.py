"""Dates as exports write them. Whether 3/4/2026 is in March or April is settled by the rest of its column."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import cached_property

from jev_plugin.errors import invalid

PERIODS: dict[str, Callable[[date], str]] = {
    "day": date.isoformat,
    "week": lambda day: "{:04}-W{:02}".format(*day.isocalendar()),
    "month": lambda day: day.isoformat()[:7],
    "quarter": lambda day: f"{day.year:04}-Q{(day.month + 2) // 3}",
    "year": lambda day: day.isoformat()[:4],
}

_LONGEST_NUMERIC_DATE = len("2026-12-31")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_YEAR = r"(?P<year>\d{4}|\d\d(?!:))(?!\d)"
_WITH_MONTH_NAME = (
    re.compile(rf"{_WEEKDAY}{_DAY}[-/ ]{_MONTH},?[-/ ]{_YEAR}", re.IGNORECASE),
    re.compile(rf"{_WEEKDAY}{_MONTH} +{_DAY},? (?:\d\d:\S+ (?:\S+ )?)?{_YEAR}", re.IGNORECASE),
)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")  # seconds or milliseconds, from 2001 to 2033
_CLOCK = re.compile(
    r"(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?"
    r"(?:(?:utc|gmt)?(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?",
    re.IGNORECASE,
)
_LAST_SHORT_YEAR_OF_THIS_CENTURY = 68  # as in POSIX


class DateReader:
    def __init__(self, name: str, texts: Callable[[], Iterable[str]]) -> None:
        """`texts` gives the column's cells. It is called only if the order of day and month is in doubt."""
        self._name = name
        self._texts = texts

    def day(self, cell: str) -> date | None:
        """The day as it is written, whatever the time zone."""
        return self._read_numeric_day(cell[:_LONGEST_NUMERIC_DATE]) or _other_day(cell)

    def moment(self, cell: str) -> datetime | None:
        """A time without a zone is taken as UTC."""
        with suppress(ValueError):
            moment = datetime.fromisoformat(cell)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        if unix := _UNIX_TIME.fullmatch(cell):
            return datetime.fromtimestamp(int(unix[1]), UTC)
        day = self.day(cell)
        return _at_time(day, _CLOCK.search(cell)) if day else None

    def period_namer(self, period: str) -> Callable[[str], str]:
        """A cell that is no date gets the empty text."""
        return self.by_day(lambda day: PERIODS[period](day) if day else "")

    def by_day[T](self, result_of: Callable[[date | None], T]) -> Callable[[str], T]:
        """Gives `result_of` a cell's day. A column of timestamps has few different days, and each is read once."""
        by_start: dict[str, T] = {}

        def result_of_cell(cell: str) -> T:
            start = cell[:_LONGEST_NUMERIC_DATE]
            if start not in by_start:
                if cell and self._read_numeric_day(start) is None:
                    return result_of(_other_day(cell))
                by_start[start] = result_of(self.day(cell))
            return by_start[start]

        return result_of_cell

    def _read_numeric_day(self, start: str) -> date | None:
        if found := _YEAR_FIRST.match(start):
            return _date(found[1], int(found[2]), found[3])
        if not (found := _YEAR_LAST.match(start)):
            return None
        first, separator, second, year = found.groups()
        is_day_first = separator == "." or int(first) == int(second) or self._is_day_first
        if is_day_first is None:
            raise invalid(f"The date {found[0]} in {self._name} could be read two ways. Write dates as 2026-12-31.")
        return _date(year, int(second), first) if is_day_first else _date(year, int(first), second)

    @cached_property
    def _is_day_first(self) -> bool | None:
        """None if no date has a number over 12, or if the dates disagree."""
        starts = {text[:_LONGEST_NUMERIC_DATE] for text in self._texts()}
        dates = [found for found in map(_YEAR_LAST.match, starts) if found and found[2] != "."]
        has_day_first = any(int(found[1]) > 12 for found in dates)
        has_month_first = any(int(found[3]) > 12 for found in dates)
        return None if has_day_first == has_month_first else has_day_first


def has_time(text: str) -> bool:
    return bool(_CLOCK.search(text))


def is_only_a_date(text: str) -> bool:
    """With its year in full, and perhaps a time. An address, a version or an order number can start like one."""
    day = _CLOCK.sub("", text).strip(" ,TZtz日")
    is_whole = any(pattern.fullmatch(day) for pattern in (_YEAR_FIRST, _YEAR_LAST, *_WITH_MONTH_NAME))
    return is_whole and bool(re.search(r"\d{4}", day))


def _other_day(cell: str) -> date | None:
    for pattern in _WITH_MONTH_NAME:
        if found := pattern.match(cell):
            return _date(found["year"], _MONTHS.index(found["month"].casefold()) + 1, found["day"])
    unix = _UNIX_TIME.fullmatch(cell)
    return datetime.fromtimestamp(int(unix[1]), UTC).date() if unix else None


def _date(year: str, month: int, day: str) -> date | None:
    century = 0
    if len(year) == 2:
        century = 2000 if int(year) <= _LAST_SHORT_YEAR_OF_THIS_CENTURY else 1900
    try:
        return date(century + int(year), month, int(day))
    except ValueError:
        return None


def _at_time(day: date, clock: re.Match[str] | None) -> datetime | None:
    if clock is None:
        return datetime.combine(day, time(), UTC)
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    offset = timedelta(hours=int(clock["zone_hours"] or 0), minutes=int(clock["zone_minutes"] or 0))
    try:
        zone = timezone(-offset if clock["sign"] == "-" else offset)
        return datetime.combine(day, time(hour, int(clock["minute"]), int(float(clock["second"] or 0))), zone)
    except ValueError:
        return None
