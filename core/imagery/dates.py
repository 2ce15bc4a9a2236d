"""Parsing acquisition dates from user input, tags, band names and file names."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ..base.errors import TerraSiftError
from ..i18n import tr

DATE_TAG = "ACQUISITION_DATE"
DATE_TAGS = (DATE_TAG, "DATE_ACQUIRED", "SENSING_TIME", "PRODUCT_START_TIME", "RANGEBEGINNINGDATE")
MAX_SEASON_OFFSET_DAYS = 45
_YEAR = r"(19[6-9]\d|20\d\d)"
_YEAR_GROUP, _SEPARATOR = rf"(?P<year>{_YEAR})", r"[-_./ ]"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = (
    r"(?<![a-z])(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)(?![a-z])"
)
# The most specific pattern is first. A time of day is consumed with its date, so that it is not parsed as
# another date. The groups `first` and `second` are a day and a month in unknown order.
_DATE_PATTERNS = (
    rf"{_YEAR_GROUP}(?P<separator>{_SEPARATOR})(?P<month>\d\d?)(?P=separator)(?P<day>\d\d?)(?:T\d{{4,6}})?",
    rf"{_YEAR_GROUP}(?P<month>\d\d)(?P<day>\d\d)(?:T?\d{{6}}|T\d{{4}})?",
    rf"(?P<first>\d\d?)(?P<separator>{_SEPARATOR})(?P<second>\d\d?)(?P=separator){_YEAR_GROUP}",
    rf"(?P<first>\d\d)(?P<second>\d\d){_YEAR_GROUP}",
    rf"{_YEAR_GROUP}(?P<day_of_year>[0-3]\d\d)(?:T\d{{6}})?",
    rf"{_YEAR_GROUP}{_SEPARATOR}?{_MONTH_NAME}(?:{_SEPARATOR}?(?P<day>\d\d?))?",
    rf"(?:(?P<day>\d\d?){_SEPARATOR}?)?{_MONTH_NAME}{_SEPARATOR}?{_YEAR_GROUP}",
    rf"{_YEAR_GROUP}{_SEPARATOR}?(?P<month>\d\d)(?!m)",
    _YEAR_GROUP,
)
_PRODUCT_DATE_PATTERN = (
    rf"(?:L[CEMOT]0\d_L[12][A-Z]{{2}}_\d{{6}}|MSIL(?:1C|2A)|GRD[HM]_1[SA][SD][HV])_{_YEAR}(\d\d)(\d\d)"
)
# Versions, CRS codes and sizes, which can resemble dates.
_NON_DATE_PATTERN = (
    r"(?<![a-z])(?:v|ver|version|proc|processed|epsg)[-_:]?\d+(?:-\d\d-\d\d)?"
    r"|(?<![\d.])\d+(?:x\d+|(?:[ck]?m|px|ft|dpi)(?![a-z]))"
)


@dataclass(frozen=True)
class SceneDate:
    """A date that is known to the day, the month or the year.

    Attributes
    ----------
    label : str
        The date at its known precision, such as "2020-08".
    day : datetime.date or None
        The midpoint of that period, or None for an undated scene.
    """

    label: str
    day: datetime.date | None = None

    @classmethod
    def parse(cls, text: object) -> SceneDate:
        """Parse a date entered by the user. The year must come first, because 01/02/2024 is ambiguous."""
        match = re.fullmatch(rf"{_YEAR}(?:[-/.](\d\d?)(?:[-/.](\d\d?))?|(\d\d)(\d\d))?", str(text).strip())
        date = cls.from_components(*(int(group) for group in match.groups() if group)) if match else None
        if date is None:
            raise TerraSiftError(
                tr('"{text}" is not a date; write it as 2020-08-31, 2020-08 or 2020.', text=text)
            )
        return date

    @classmethod
    def find_in_text(cls, text: str) -> SceneDate | None:
        """Return the date in a tag, band name or file name, or None if it is missing or ambiguous."""
        dates = cls.find_all_in_text(text)
        return dates[0] if len(dates) == 1 else None

    @classmethod
    def find_all_in_text(cls, text: str) -> tuple[SceneDate, ...]:
        """Return every date that `text` can denote.

        "01-02-2020" has two interpretations. A product id yields only its acquisition date.
        """
        if product_match := re.search(_PRODUCT_DATE_PATTERN, text):
            text = "-".join(product_match.groups())
        elif scene_id_match := re.search(rf"L[CEMOT]\d{{7}}({_YEAR}\d{{3}})[A-Z]{{3}}", text):
            text = scene_id_match[1]
        elif day_of_year_match := re.search(rf"doy({_YEAR}\d{{3}})", text):  # AppEEARS
            text = day_of_year_match[1]
        dates: list[SceneDate] = []

        def extract_dates(match: re.Match[str]) -> str:
            interpretations = cls._interpret_groups(match.groupdict())
            dates.extend(interpretations)
            return " " if interpretations else match[0]

        text = re.sub(_NON_DATE_PATTERN, " ", text, flags=re.IGNORECASE)
        for pattern in _DATE_PATTERNS:
            text = re.sub(rf"(?<!\d){pattern}(?!\d)", extract_dates, text, flags=re.IGNORECASE)
        labels = [date.label for date in dates]  # "2020" is redundant next to "2020-08-31"
        return tuple(
            dict.fromkeys(
                date for date in dates if not any(label.startswith(f"{date.label}-") for label in labels)
            )
        )

    @classmethod
    def _interpret_groups(cls, groups: Mapping[str, str]) -> list[SceneDate]:
        """Return the valid dates that the named groups of a date pattern can denote."""
        year = int(groups["year"])
        if "day_of_year" in groups:
            day = datetime.date(year, 1, 1) + datetime.timedelta(int(groups["day_of_year"]) - 1)
            return [cls(day.isoformat(), day)] if day.year == year else []
        if "first" in groups:
            first, second = int(groups["first"]), int(groups["second"])
            dates = [cls.from_components(year, first, second), cls.from_components(year, second, first)]
        else:
            month = _MONTHS.index(groups["name"][:3].lower()) + 1 if "name" in groups else groups.get("month")
            dates = [
                cls.from_components(year, *(int(value) for value in (month, groups.get("day")) if value))
            ]
        return [date for date in dates if date]

    @classmethod
    def from_components(cls, *components: int) -> SceneDate | None:
        """Return the date for (year), (year, month) or (year, month, day), or None if it does not exist."""
        midpoint = ((7, 1), (15,), ())[len(components) - 1]
        with suppress(ValueError):
            day = datetime.date(*components, *midpoint)
            return cls(day.isoformat()[: 1 + 3 * len(components)], day)
        return None

    def count_years_until(self, later: SceneDate) -> float | None:
        """Return the interval from this date to `later` in years, or None if either is undated."""
        if self.day is None or later.day is None:
            return None
        if len(self.label) == len(later.label) == 4:
            return later.day.year - self.day.year
        return (later.day - self.day).days / 365.25

    def is_different_season(self, other: SceneDate) -> bool:
        """Return whether both months are known and the days of year differ by over MAX_SEASON_OFFSET_DAYS."""
        years = self.count_years_until(other) if min(len(self.label), len(other.label)) > 4 else None
        return years is not None and abs(years - round(years)) * 365.25 > MAX_SEASON_OFFSET_DAYS
