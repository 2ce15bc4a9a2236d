"""Inferring the date of each band of a multitemporal raster."""

from __future__ import annotations

import calendar
import datetime
import re

from ..imagery.band_selection import is_unnamed
from ..imagery.dates import DATE_TAGS, SceneDate
from ..imagery.scene import SceneMetadata
from ..imagery.stored_raster import BandInfo, StoredRaster

# By the prefix of a CF time unit.
_DAYS_PER_UNIT = {
    "d": 1,
    "h": 1 / 24,
    "min": 1 / 1440,
    "s": 1 / 86_400,
    "milli": 1e-3 / 86_400,
    "micro": 1e-6 / 86_400,
    "nano": 1e-9 / 86_400,
    "mo": 30,
}
_CF_UNITS_PATTERN = rf"\s*({'|'.join(_DAYS_PER_UNIT)}|y)\w* since (\d+)-(\d+)-(\d+)(?:[ t](\d+):(\d+))?"
# GIMMS has two bands a month and no time units. Its file name has the year, and the first and last month.
_GIMMS_NAME_PATTERN = r"(?<!\d)(\d{4})_(01|07)(06|12)(?!\d)"
# By the name of a CF calendar whose years all have the same length.
_DAYS_PER_YEAR = {"noleap": 365, "365_day": 365, "all_leap": 366, "366_day": 366, "360_day": 360}


def get_file_date(raster: StoredRaster) -> SceneDate | None:
    """Return the date in the raster's tags or file name; None unless there is exactly one."""
    dates = SceneMetadata.from_raster(raster).dates
    return dates[0] if len(dates) == 1 else None


def infer_raster_dates(raster: StoredRaster) -> list[SceneDate] | None:
    """Return the dates from `infer_band_dates`, or else the file's date if the raster has one band."""
    if dates := infer_band_dates(raster):
        return dates
    file_date = get_file_date(raster)
    return [file_date] if file_date and len(raster.bands) == 1 else None


def infer_band_dates(raster: StoredRaster) -> list[SceneDate] | None:
    """Return a date for each band, or None unless every band has one.

    The sources, in order, are a GIMMS file name, a netCDF time axis, the band names and the band tags. Failing those, the 12 or
    365 (or 366) bands of a file that is dated by a year are its months or days.
    """
    if match := re.search(_GIMMS_NAME_PATTERN, raster.name):
        months = range(int(match[2]), int(match[3]) + 1)
        if len(raster.bands) == 2 * len(months):
            return [SceneDate.parse(f"{match[1]}-{month}-{day}") for month in months for day in (1, 16)]
    for find_date in (
        lambda band, name: _read_time_axis(raster, band),
        lambda band, name: SceneDate.find_in_text(name) if not is_unnamed(name) else None,
        lambda band, name: _find_date_in_tags(band),
    ):
        if find_date(raster.bands[0], raster.band_names[0]):
            dates = list(filter(None, map(find_date, raster.bands, raster.band_names)))
            if len(dates) == len(raster.bands):
                return dates
    file_date = get_file_date(raster)
    if file_date is None or len(file_date.label) != len("YYYY"):
        return None
    year, band_count = int(file_date.label), len(raster.bands)
    if band_count == 365 + calendar.isleap(year):
        new_year = datetime.date(year, 1, 1)
        return [_to_scene_date(new_year + datetime.timedelta(days)) for days in range(band_count)]
    is_spectral = any(re.match(r"(?i)(sr_)?b\d|red|nir", name) for name in raster.band_names)
    if band_count == 12 and not is_spectral:
        return [SceneDate.parse(f"{year}-{month}") for month in range(1, 13)]
    return None


def _find_date_in_tags(band: BandInfo) -> SceneDate | None:
    tags = {key.upper(): value for key, value in band.tags.items()}
    dates = (SceneDate.find_in_text(tags.get(key, "")) for key in (*DATE_TAGS, "DATE", "TIME"))
    return next(filter(None, dates), None)


def _read_time_axis(raster: StoredRaster, band: BandInfo) -> SceneDate | None:
    """Read a CF time coordinate, such as "days since 1970-01-01", from the tags of GDAL's netCDF driver."""
    for key, value in band.tags.items():
        axis = key.removeprefix("NETCDF_DIM_")
        if axis == key:
            continue
        units = raster.tags.get(f"{axis}#units", "").lower()
        if match := re.match(_CF_UNITS_PATTERN, units):
            calendar_name = raster.tags.get(f"{axis}#calendar", "standard").lower()
            epoch = [int(component or 0) for component in match.groups()[1:]]
            return _decode_cf_time(float(value), match[1], epoch, calendar_name)
        if "year" in f"{axis.lower()} {units}":
            return SceneDate.find_in_text(value)
    return None


def _decode_cf_time(value: float, unit: str, epoch: list[int], calendar_name: str) -> SceneDate | None:
    """Convert `value` units since `epoch`, which is a year, month, day, hour and minute."""
    year, month, day, hour, minute = epoch
    if unit == "y":
        return SceneDate.from_components(year + int(value // 1))
    days = value * _DAYS_PER_UNIT[unit] + (hour + minute / 60) / 24 + 1e-6
    if unit == "mo" or calendar_name == "360_day":
        elapsed_years, month_index = divmod(month - 1 + int((days + (day - 1) * (unit != "mo")) // 30), 12)
        return SceneDate.from_components(year + elapsed_years, month_index + 1)
    if calendar_name in _DAYS_PER_YEAR:
        year_length = _DAYS_PER_YEAR[calendar_name]
        template_year = 2000 if year_length == 366 else 2001
        epoch_day_index = datetime.date(template_year, month, day).timetuple().tm_yday - 1
        year_offset, day_index = divmod(epoch_day_index + days, year_length)
        date = datetime.date(template_year, 1, 1) + datetime.timedelta(day_index // 1)
        max_day = 28 if date.month == 2 else 31
        return _to_scene_date(datetime.date(year + int(year_offset), date.month, min(date.day, max_day)))
    # CF's standard calendar is Julian before 1582, and the Julian year 1 began two days earlier.
    julian_offset = 2 * (year == 1 and calendar_name != "proleptic_gregorian")
    return _to_scene_date(datetime.date(year, month, day) + datetime.timedelta(days // 1 - julian_offset))


def _to_scene_date(day: datetime.date) -> SceneDate:
    return SceneDate(day.isoformat(), day)
