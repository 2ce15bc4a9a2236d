"""Annual values that do not depend on which months were observed.

Each pixel's monthly means follow the mixed model

    y[year, month] = s[month] + slope * year + u[year] + e[year, month],

with a seasonal cycle s, and random terms u and e of equal variance. The cycle is fitted by generalised least
squares, and a year's value is the mean of y - s over its observed months, plus the mean of s. For a year with n
months, the inverse covariance is I - J / (n + 1), so the fit needs only the sums by year and by month.

Where the observed months drift, the cycle depends on the slope. An error in the slope would then add a smooth
trend to the annual values, so the slope is taken to be 0 unless it is significant at about p = 0.002.
"""

from __future__ import annotations

import numpy as np

from ...numerics.jit import compile_kernel


def measure_retained_information(month_masks: np.ndarray, times: np.ndarray, month_count: int) -> float:
    """Return the fraction of the information on a trend that remains once the seasonal cycle is fitted.

    It is 1 if every year has the same months, and 0 if no two years have a month in common.

    Parameters
    ----------
    month_masks : (year_count,) uint16 array
        A bit for each observed month.
    times : (year_count,) float64 array
        The years.
    """
    counts = np.array([bin(mask).count("1") for mask in month_masks.tolist()])
    weights = counts / (counts + 1)
    centred_times = times - np.average(times, weights=weights)
    workspace = np.empty((month_count, month_count)), np.empty((3, month_count))
    return float(_fit_design(month_masks, centred_times, *workspace)[0] / (weights @ centred_times**2))


@compile_kernel
def estimate_annual_values(
    values: np.ndarray, month_masks: np.ndarray, month_sums: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Convert the sums in `values` to annual means, in place. A year that shares no month with another is NaN.

    Parameters
    ----------
    values : (year_count, pixel_count) float32 array
        Each year's sum of monthly means.
    month_masks : (year_count, pixel_count) uint16 array
        A bit for each month in that sum.
    month_sums : (month_count, pixel_count) float32 array
        Each month's sum over the years.
    times : (year_count,) float64 array
        The years, centred.

    Returns
    -------
    peak_months : (pixel_count,) uint8 array
        The index of the month in which the seasonal cycle peaks.
    amplitudes : (pixel_count,) float32 array
        The height of that peak above the cycle's mean.
    """
    year_count, pixel_count = values.shape
    month_count = len(month_sums)
    peak_months, amplitudes = np.zeros(pixel_count, np.uint8), np.zeros(pixel_count, np.float32)
    masks, sums, cycle = np.zeros(year_count, np.uint16), np.zeros(year_count), np.zeros(month_count)
    inverse, vectors = np.zeros((month_count, month_count)), np.zeros((3, month_count))
    totals, is_fitted, information, degrees_of_freedom = np.zeros(month_count), False, 0.0, 0.0
    for pixel in range(pixel_count):
        observed_mask, repeated_mask, common_mask, observed_year_count = 0, 0, 0xFFFF, 0
        for year in range(year_count):
            mask = month_masks[year, pixel]
            is_fitted &= mask == masks[year]  # neighbouring pixels often have the same gaps
            masks[year], sums[year] = mask, values[year, pixel]
            repeated_mask |= observed_mask & mask
            observed_mask |= mask
            common_mask &= mask if mask else 0xFFFF
            observed_year_count += mask > 0
        for month in range(month_count):
            totals[month] = month_sums[month, pixel]
            cycle[month] = totals[month] / max(observed_year_count, 1)
        is_even = common_mask == observed_mask or not observed_mask
        if not is_even:
            if not is_fitted:
                information, degrees_of_freedom = _fit_design(masks, times, inverse, vectors)
                is_fitted = True
            _fit_cycle(masks, sums, totals, times, inverse, vectors, (information, degrees_of_freedom), cycle)
        cycle_mean, peak = _sum_months(cycle, observed_mask) / _count_months(observed_mask), -np.inf
        for month in range(month_count):
            if observed_mask >> month & 1 and cycle[month] > peak:
                peak, peak_months[pixel] = cycle[month], month
        amplitudes[pixel] = peak - cycle_mean
        for year in range(year_count):
            count = _count_months(np.int64(masks[year]))
            bias = 0.0 if is_even else _sum_months(cycle, np.int64(masks[year])) - count * cycle_mean
            values[year, pixel] = (sums[year] - bias) / count if masks[year] & repeated_mask else np.nan
    return peak_months, amplitudes


@compile_kernel
def _count_months(mask: int | np.integer) -> int:
    count = 0
    for month in range(12):
        count += mask >> month & 1
    return count


@compile_kernel
def _sum_months(vector: np.ndarray, mask: int | np.integer) -> float:
    total = 0.0
    for month in range(len(vector)):
        total += vector[month] * (mask >> month & 1)
    return total


@compile_kernel
def _fit_design(
    masks: np.ndarray, times: np.ndarray, inverse: np.ndarray, vectors: np.ndarray
) -> tuple[float, float]:
    """Compute what depends only on the sampling, and return the slope's information and degrees of freedom.

    `inverse` receives the inverse of the cycle's normal matrix. `vectors[0]` receives the cross products of the
    months with time, and `vectors[1]` the change in the cycle per unit of slope. `vectors[2]` is a workspace.
    """
    month_count, information = len(inverse), 0.0
    inverse[:], vectors[:] = 0.0, 0.0
    for year in range(len(masks)):
        mask = np.int64(masks[year])
        weight = 1 / (_count_months(mask) + 1)
        information += (1 - weight) * times[year] ** 2
        for row in range(month_count):
            if mask >> row & 1:
                vectors[0, row] += weight * times[year]
                inverse[row, row] += 1
                for column in range(month_count):
                    inverse[row, column] -= weight * (mask >> column & 1)
    for pivot in range(month_count):  # Gauss-Jordan elimination; an unobserved month has a zero row
        factor = 1 / inverse[pivot, pivot] if inverse[pivot, pivot] else 0.0
        inverse[pivot, pivot] = 1
        for column in range(month_count):
            inverse[pivot, column] *= factor
        for row in range(month_count):
            if row != pivot:
                multiple, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(month_count):
                    inverse[row, column] -= multiple * inverse[pivot, column]
    for row in range(month_count):
        for column in range(month_count):
            vectors[1, row] += inverse[row, column] * vectors[0, column]
        information -= vectors[0, row] * vectors[1, row]
    degrees_of_freedom = -1.0
    for year in range(len(masks)):
        mask = np.int64(masks[year])
        count, leverage = _count_months(mask), 0.0
        for row in range(month_count):
            if mask >> row & 1:
                leverage += _sum_months(inverse[row], mask)
        degrees_of_freedom += 1 - leverage / (count * (count + 1)) if count else 0.0
    return information, degrees_of_freedom


@compile_kernel
def _fit_cycle(
    masks: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    times: np.ndarray,
    inverse: np.ndarray,
    vectors: np.ndarray,
    design: tuple[float, float],
    cycle: np.ndarray,
) -> None:
    """Write one pixel's seasonal cycle to `cycle`, from its `sums` by year, its `totals` by month and `_fit_design`."""
    (information, degrees_of_freedom), month_count, score = design, len(cycle), 0.0
    for year in range(len(masks)):
        mask = np.int64(masks[year])
        weighted_sum = sums[year] / (_count_months(mask) + 1)
        score += times[year] * weighted_sum
        for month in range(month_count):
            totals[month] -= weighted_sum * (mask >> month & 1)
    for row in range(month_count):
        cycle[row] = 0
        for column in range(month_count):
            cycle[row] += inverse[row, column] * totals[column]
        score -= vectors[0, row] * cycle[row]
    if information < 1e-6 or degrees_of_freedom < 1:
        return
    slope, square_sum, detrended_cycle = score / information, 0.0, vectors[2]
    for month in range(month_count):
        detrended_cycle[month] = cycle[month] - slope * vectors[1, month]
    for year in range(len(masks)):
        mask = np.int64(masks[year])
        count = _count_months(mask)
        if count:
            residual = (sums[year] - _sum_months(detrended_cycle, mask)) / count - slope * times[year]
            square_sum += residual**2 * count / (count + 1)
    critical_value = 3.1 + 12 / degrees_of_freedom  # approximates the 99.9th percentile of Student's t
    if slope**2 * information > critical_value**2 * square_sum / degrees_of_freedom:
        for month in range(month_count):
            cycle[month] = detrended_cycle[month]
