"""Aggregation of dated values into monthly and annual means or peaks.

A plane is a (pixel_count,) float32 array for one date or month, with NaN for missing values.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...numerics.jit import compile_kernel
from .mann_kendall import MIN_YEAR_COUNT
from .seasonal_model import estimate_annual_values

MEAN, PEAK = "mean", "peak"
MIN_OBSERVATION_FRACTION = 0.75  # of a pixel's best year, for a year's maximum to be comparable with it
MIN_COMPARABLE_FRACTION = 0.8  # of a pixel's years, for its peaks to be their maxima
ROUNDING_TOLERANCE = 1e-5  # relative; below the step of any 16-bit value


def decode_stored_values(
    stored: np.ndarray, nodata_ranges: np.ndarray, scale: float, offset: float
) -> np.ndarray:
    """Return ``stored * scale + offset`` as float32, with NaN for nodata.

    Parameters
    ----------
    nodata_ranges : (range_count, 2) array
        The inclusive lower and upper bounds of the stored values that are nodata.
    """
    values = stored.astype(np.float32)
    _decode_values(
        values.reshape(-1), nodata_ranges.astype(np.float32), np.float32(scale), np.float32(offset)
    )
    return values


def remove_rounding_errors(values: np.ndarray) -> None:
    """Make constant, in place, each pixel of (year_count, pixel_count) `values` that varies only by rounding.

    A rank test would otherwise find a trend in the rounding errors of a correction.
    """
    minima, maxima = np.fmin.reduce(values), np.fmax.reduce(values)
    pixels = np.flatnonzero((minima < maxima) & (maxima - minima < ROUNDING_TOLERANCE * np.abs(maxima)))
    values[:, pixels] = np.maximum(values[:, pixels], maxima[pixels])


class MonthlyAccumulator:
    """The running mean of the planes of one month."""

    def __init__(self, first_plane: np.ndarray) -> None:
        self._values = first_plane
        self._counts: np.ndarray | None = None

    def add(self, plane: np.ndarray) -> None:
        """Include the plane of another date."""
        if self._counts is None:
            first_plane, self._values, self._counts = self._values, np.zeros_like(plane), np.zeros_like(plane)
            _accumulate_valid(first_plane, self._values, self._counts)
        _accumulate_valid(plane, self._values, self._counts)

    def finalise(self) -> np.ndarray:
        """Return the month's plane."""
        with np.errstate(invalid="ignore"):
            return self._values if self._counts is None else self._values / self._counts


class AnnualAccumulator:
    """Each year's mean, or peak if `is_peak`, estimated against the seasonal cycle by `seasonal_model`.

    A maximum rises with the number of observations. A pixel's peaks are therefore its maxima only if most of its
    years are sampled alike and include its peak month; the other years are then NaN. Otherwise they are its
    annual means plus the amplitude of its seasonal cycle.
    """

    def __init__(self, years: Sequence[int], month_count: int, pixel_count: int, is_peak: bool) -> None:
        self._times, self._is_peak = np.array(years) - np.mean(years), is_peak
        self._values = np.zeros((len(years), pixel_count), np.float32)
        self._month_masks = np.zeros((len(years), pixel_count), np.uint16)  # a bit for each valid month
        self._month_sums = np.zeros((month_count, pixel_count), np.float32)
        self._maxima = np.full((len(years), pixel_count * is_peak), np.nan, np.float32)
        self._observation_counts = np.zeros(self._maxima.shape, np.uint16)

    def add_observation(self, year_index: int, plane: np.ndarray) -> None:
        """Include the plane of one date in the year's maximum."""
        if self._is_peak:
            np.fmax(self._maxima[year_index], plane, out=self._maxima[year_index])
            self._observation_counts[year_index] += ~np.isnan(plane)

    def add_month(self, year_index: int, month_index: int, plane: np.ndarray) -> None:
        """Include the mean of one month. Each pair of indices may be added once."""
        _accumulate_month(
            plane=plane,
            month_bit=np.uint16(1 << month_index),
            year_sums=self._values[year_index],
            month_sums=self._month_sums[month_index],
            month_masks=self._month_masks[year_index],
        )

    def finalise(self) -> np.ndarray:
        """Return the (year_count, pixel_count) annual values. Call it once, after the last month."""
        values, counts = self._values, self._observation_counts
        peak_months, amplitudes = estimate_annual_values(
            values, self._month_masks, self._month_sums, self._times
        )
        if not self._is_peak:
            return values
        has_peak_month = self._month_masks >> peak_months & 1 > 0
        is_comparable = has_peak_month & (counts >= np.float32(MIN_OBSERVATION_FRACTION) * counts.max(axis=0))
        year_counts = np.count_nonzero(counts, axis=0)
        min_counts = np.maximum(
            MIN_COMPARABLE_FRACTION * year_counts, np.minimum(year_counts, MIN_YEAR_COUNT)
        )
        self._maxima[~is_comparable] = np.nan
        return np.where(is_comparable.sum(axis=0) >= min_counts, self._maxima, values + amplitudes)


@compile_kernel
def _decode_values(
    values: np.ndarray, nodata_ranges: np.ndarray, scale: np.float32, offset: np.float32
) -> None:
    for start in range(0, len(values), 4096):
        chunk = values[start : start + 4096]
        for range_index in range(len(nodata_ranges)):
            lower, upper = nodata_ranges[range_index, 0], nodata_ranges[range_index, 1]
            for index in range(len(chunk)):
                value = chunk[index]
                chunk[index] = np.float32(np.nan) if (value >= lower) & (value <= upper) else value
        for index in range(len(chunk)):
            chunk[index] = chunk[index] * scale + offset


@compile_kernel
def _accumulate_valid(plane: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
    """Add the values that are not NaN to `sums`, and count them."""
    for pixel in range(len(plane)):
        value = plane[pixel]
        sums[pixel] += value if value == value else np.float32(0)
        counts[pixel] += np.float32(value == value)


@compile_kernel
def _accumulate_month(
    plane: np.ndarray,
    month_bit: np.uint16,
    year_sums: np.ndarray,
    month_sums: np.ndarray,
    month_masks: np.ndarray,
) -> None:
    """Add the values that are not NaN to both sums, and set `month_bit` where they are."""
    for pixel in range(len(plane)):
        is_valid = plane[pixel] == plane[pixel]
        value = plane[pixel] if is_valid else np.float32(0)
        year_sums[pixel] += value
        month_sums[pixel] += value
        month_masks[pixel] |= month_bit if is_valid else np.uint16(0)
