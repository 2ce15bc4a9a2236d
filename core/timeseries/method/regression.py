"""Per-pixel linear regression of annual values on time or on rainfall.

Values are (year_count, pixel_count) float32 arrays, with NaN for missing values.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.jit import compile_kernel
from .mann_kendall import MIN_YEAR_COUNT


class _LinearFit(NamedTuple):
    """Each pixel's least-squares line, and the number of years in which both variables are valid."""

    slopes: np.ndarray
    intercepts: np.ndarray
    correlations: np.ndarray
    year_counts: np.ndarray


def compute_least_squares_slopes(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return each pixel's least-squares slope against the (year_count,) `times`."""
    return _fit_lines(values, _broadcast_centred_times(times, values.shape)).slopes


def remove_rainfall_effect(
    values: np.ndarray, rainfall_totals: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the residuals of vegetation regressed on rainfall (RESTREND; Evans and Geerken 2004).

    Parameters
    ----------
    values : (year_count, pixel_count) array
        The annual vegetation index.
    rainfall_totals : sequence of (year_count, pixel_count) arrays
        Rainfall over alternative accumulation periods. Each pixel uses the one that correlates best.

    Returns
    -------
    residuals : (year_count, pixel_count) array
        Equal to `values` where vegetation is not positively correlated with rainfall.
    is_adjusted : (pixel_count,) bool array
        True where the effect of rainfall was removed.
    """
    residuals, best_correlations = values.copy(), np.zeros(values.shape[1], np.float32)
    for rainfall in rainfall_totals:
        fit = _fit_lines(values, rainfall)
        is_better = (fit.correlations > best_correlations) & (fit.year_counts >= MIN_YEAR_COUNT)
        candidates = values - (fit.intercepts + fit.slopes * rainfall)
        candidates *= fit.correlations < 0.999999  # the residuals of a perfect fit are rounding errors
        np.copyto(residuals, candidates, where=is_better)
        np.copyto(best_correlations, fit.correlations, where=is_better)
    return residuals, best_correlations > 0


def compute_serial_correlations(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the lag-1 autocorrelation of each detrended pixel, corrected for the bias of a short series.

    Pixels with an undefined autocorrelation are omitted from the result.
    """
    centred_times = _broadcast_centred_times(times, values.shape)
    fit = _fit_lines(values, centred_times)
    counts = fit.year_counts
    residuals = values - (fit.intercepts + fit.slopes * centred_times)
    products = (residuals[1:] * residuals[:-1])[np.diff(times) == 1]
    with np.errstate(all="ignore"):
        lagged_sums = np.nansum(products, axis=0) / np.isfinite(products).sum(axis=0) * (counts - 1)
        correlations = (counts * lagged_sums / np.nansum(residuals**2, axis=0) + 2) / (counts - 4.5)
    return correlations[np.isfinite(correlations)]


def _broadcast_centred_times(times: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to((times - times.mean()).astype(np.float32)[:, None], shape)


def _fit_lines(ys: np.ndarray, xs: np.ndarray) -> _LinearFit:
    """Regress each column of `ys` on the same column of `xs`."""
    sums = np.zeros((6, ys.shape[1]))
    for y_row, x_row in zip(ys, xs):
        _accumulate_moments(y_row, np.ascontiguousarray(x_row), sums)
    count, x, y, xx, xy, yy = sums
    with np.errstate(all="ignore"):
        centred_xx, centred_yy, centred_xy = xx - x * x / count, yy - y * y / count, xy - x * y / count
        slopes = np.where(centred_xx > 1e-10 * xx, centred_xy / centred_xx, np.nan)
        intercepts = (y - slopes * x) / count
        correlations = slopes * np.sqrt(centred_xx / centred_yy)
    return _LinearFit(
        slopes.astype(np.float32), intercepts.astype(np.float32), correlations.astype(np.float32), count
    )


@compile_kernel
def _accumulate_moments(ys: np.ndarray, xs: np.ndarray, sums: np.ndarray) -> None:
    """Add 1, x, y, x², xy and y² to the rows of `sums`, where neither value is NaN."""
    for pixel in range(len(ys)):
        x, y = np.float64(xs[pixel]), np.float64(ys[pixel])
        if x + y == x + y:
            sums[0, pixel] += 1
            sums[1, pixel] += x
            sums[2, pixel] += y
            sums[3, pixel] += x * x
            sums[4, pixel] += x * y
            sums[5, pixel] += y * y
