"""The date filter of a series: START, END and MONTHS."""

from __future__ import annotations

import calendar
import datetime
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Union

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.dates import SceneDate

DateLike = Union[int, str, datetime.date]  # a year, or an ISO year, month or day

ALL_MONTHS = tuple(range(1, 13))
# The prefixes of the month names in English and Spanish.
_MONTH_PATTERNS = "jan|ene feb mar apr|abr may jun jul aug|ago sep|set oct nov dec|dic".split()  # noqa: SIM905


@dataclass(frozen=True)
class Season:
    """Month numbers in seasonal order. A season that crosses New Year belongs to the year in which it begins."""

    months: tuple[int, ...] = ALL_MONTHS

    @classmethod
    def parse(cls, entries: Sequence[object]) -> Season:
        """Parse month numbers, names and ranges, such as 6-9 or Nov-Mar. No entries give the calendar year."""
        text = unicodedata.normalize("NFKC", ",".join(map(str, entries))).lower().replace("月", "")
        text = re.sub(r"\s*(?:[-–—~:至到]|\.\.|\bto\b|\ba\b)\s*", "-", text)
        months: list[int] = []
        for entry in filter(None, re.split(r"[\s,;、]+", text)):
            first, _, last = entry.partition("-")
            start, end = _parse_month(first), _parse_month(last if "-" in entry else first)
            months += [(start + step - 1) % 12 + 1 for step in range((end - start) % 12 + 1)]
        if not months:
            return cls()

        def count_months_since_previous(month: int) -> int:
            return min(((month - other) % 12 for other in months if other != month), default=0)

        # The season begins after its longest interruption. Twelve months begin with the first that was given.
        start = max(dict.fromkeys(months), key=count_months_since_previous)
        return cls(tuple(sorted(set(months), key=lambda month: (month - start) % 12)))

    @property
    def crosses_new_year(self) -> bool:
        """Whether the season ends in the calendar year after it begins."""
        return self.months[0] > self.months[-1]

    def get_interval(self, year: int) -> tuple[datetime.date, datetime.date]:
        """Return the first and last day of the season that begins in `year`."""
        last_month = SceneDate.parse(f"{year + self.crosses_new_year}-{self.months[-1]}")
        return datetime.date(year, self.months[0], 1), _get_interval(last_month)[1]

    def get_year(self, date: SceneDate) -> int:
        """Return the year in which the season that contains `date` begins."""
        year, month = get_day(date).year, get_month(date)
        return year - (month is not None and self.crosses_new_year and month < self.months[0])


@dataclass(frozen=True)
class DateRange:
    """The days of `season` from `start` to `end` inclusive. An end that is None is unbounded."""

    start: datetime.date | None = None
    end: datetime.date | None = None
    season: Season = Season()

    @classmethod
    def parse(cls, start: object, end: object, months: Sequence[object] = ()) -> DateRange:
        """Parse years, months or days as bounds. `start` gives its first day and `end` its last.

        A year stands for the season that begins in it, so an `end` of 2023 with months 11-3 is March 2024.
        """
        season = Season.parse(months)
        first = None if start in (None, "") else _parse_interval(start, season)[0]
        last = None if end in (None, "") else _parse_interval(end, season)[1]
        if first and last and first > last:
            raise TerraSiftError(tr("START ({start}) is after END ({end}); swap them.", start=start, end=end))
        return cls(first, last, season)

    @property
    def is_limited(self) -> bool:
        """Whether the range has a bound, or a season other than the calendar year."""
        return self != DateRange()

    def contains(self, date: SceneDate) -> bool:
        """Return whether `date` overlaps the range. A date without a month is assumed to be in the season."""
        first, last = _get_interval(date) if get_month(date) else self.season.get_interval(get_day(date).year)
        is_in_season = get_month(date) in (None, *self.season.months)
        return is_in_season and (self.start or last) <= last and first <= (self.end or first)


def get_day(date: SceneDate) -> datetime.date:
    """Return the day that represents `date`, or `datetime.date.min` if it is only a label."""
    return date.day or datetime.date.min


def get_month(date: SceneDate) -> int | None:
    """Return the month number of `date`, or None if it is only a year."""
    return get_day(date).month if len(date.label) > len("YYYY") else None


def _parse_interval(value: object, season: Season) -> tuple[datetime.date, datetime.date]:
    """Parse a date, ignoring any time of day, and return its first and last day."""
    date = SceneDate.parse(re.sub(r"[T ]\d\d:.*", "", str(value)))
    is_season = season.crosses_new_year and get_month(date) is None
    return season.get_interval(get_day(date).year) if is_season else _get_interval(date)


def _get_interval(date: SceneDate) -> tuple[datetime.date, datetime.date]:
    """Return the first and last day of a year, a month or a day."""
    day = get_day(date)
    if len(date.label) == len("YYYY"):
        return datetime.date(day.year, 1, 1), datetime.date(day.year, 12, 31)
    if len(date.label) == len("YYYY-MM"):
        return day.replace(day=1), day.replace(day=calendar.monthrange(day.year, day.month)[1])
    return day, day


def _parse_month(text: str) -> int:
    matches = (number for number, pattern in enumerate(_MONTH_PATTERNS, 1) if re.match(pattern, text))
    month = int(text) if text.isdecimal() else next(matches, 0)
    if month not in ALL_MONTHS:
        raise TerraSiftError(
            tr(
                'MONTHS contains "{text}", which is not a month; expected a value such as 6-9, 11-3 or 4, 5, 10.',
                text=text,
            )
        )
    return month
