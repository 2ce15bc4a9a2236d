"""The difference in a vegetation index between two sensors, as a linear function of the index."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

MAX_PAIR_INTERVAL_DAYS = 16
MIN_PAIR_COUNT = 3
MAX_PAIR_COUNT = 2000
MIN_LEVEL_RANGE = 0.05  # of NDVI; over a narrower range of levels, the slope of the difference is noise
MAX_STEP_VARIANCE_FACTOR = 20  # above it, a pixel's step is confounded with its season or its trend


class SensorStep(NamedTuple):
    """What to add to one sensor's value to match another's: ``intercept + slope * value``."""

    intercept: float = 0.0
    slope: float = 0.0


class _PixelSteps(NamedTuple):
    """Each pixel's difference between the sensors, and the variance of the error that all pixels share."""

    levels: np.ndarray
    differences: np.ndarray
    variance: float


def estimate_sensor_step(
    values: np.ndarray, days: np.ndarray, is_source: np.ndarray, prior: SensorStep, prior_deviation: float
) -> SensorStep:
    """Estimate the step from one sensor to the reference sensors.

    The data's estimate comes from pairs of nearly simultaneous observations or, without those, from a regression
    of each pixel on month, time and sensor. It is averaged with `prior`, each weighted by its precision. The
    prior therefore prevails where the weather of single years could explain the step.

    Parameters
    ----------
    values : (date_count, pixel_count) array
        NDVI from -1 to 1 at a sample of pixels, with NaN for missing values.
    days : (date_count,) datetime64[D] array
    is_source : (date_count,) bool array
        True for the dates of the sensor to correct, and False for the reference.
    prior_deviation : float
        The standard deviation of the true step around `prior`.
    """
    steps = _compare_pairs(values, days, is_source) or _fit_sensor_term(values, days, is_source)
    if steps is None:
        return prior
    # Tukey's resistant line, so that pixels which really changed do not move it.
    order = np.argsort(steps.levels)
    levels, excess = (
        steps.levels[order],
        (steps.differences - prior.intercept - prior.slope * steps.levels)[order],
    )
    third = max(len(levels) // 3, 1)
    level_range, rise = (np.median(axis[-third:]) - np.median(axis[:third]) for axis in (levels, excess))
    slope = rise / level_range if level_range > MIN_LEVEL_RANGE else 0.0
    intercept = np.median(excess - slope * levels)
    weight = prior_deviation**2 / (prior_deviation**2 + steps.variance)
    return SensorStep(float(prior.intercept + weight * intercept), float(prior.slope + weight * slope))


def _compare_pairs(values: np.ndarray, days: np.ndarray, is_source: np.ndarray) -> _PixelSteps | None:
    sources, references = np.flatnonzero(is_source), np.flatnonzero(~is_source)
    intervals = (np.abs(days[references] - days[source]).astype(int) for source in sources)
    pairs = [
        (source, reference)
        for source, source_intervals in zip(sources, intervals)
        for reference in references[source_intervals <= MAX_PAIR_INTERVAL_DAYS]
        if np.isfinite(values[source] + values[reference]).any()
    ]
    if len(pairs) < MIN_PAIR_COUNT:
        return None
    source_indices, reference_indices = np.array(pairs[:: -(-len(pairs) // MAX_PAIR_COUNT)]).T
    differences = values[reference_indices] - values[source_indices]
    has_pair = np.isfinite(differences).any(axis=0)
    pixel_differences = np.nanmean(differences[:, has_pair], axis=0)
    # The mean of both sensors, unlike either, is uncorrelated with the noise of their difference.
    mean_levels = np.nanmean((values[source_indices] + differences / 2)[:, has_pair], axis=0)
    variance = np.nanmedian(differences, axis=1).var(ddof=1) / len(np.unique(source_indices))
    return _PixelSteps(mean_levels - np.median(pixel_differences) / 2, pixel_differences, float(variance))


def _fit_sensor_term(values: np.ndarray, days: np.ndarray, is_source: np.ndarray) -> _PixelSteps | None:
    years, months = np.divmod(days.astype("datetime64[M]").astype(int), 12)
    design = np.column_stack([months[:, None] == np.unique(months), years - years.mean(), ~is_source])
    is_valid, term_count = np.isfinite(values), design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    inverses = np.linalg.inv(
        (is_valid.T @ products).reshape(-1, term_count, term_count) + 1e-9 * np.eye(term_count)
    )
    is_estimable = inverses[:, -1, -1] < MAX_STEP_VARIANCE_FACTOR
    values, is_valid = values[:, is_estimable], is_valid[:, is_estimable]
    observed_years = np.unique(years[is_valid.any(axis=1)])
    if len(observed_years) < 5:
        return None
    coefficients = np.einsum("pij,pj->pi", inverses[is_estimable], np.nan_to_num(values).T @ design)
    # The weather of a year affects all pixels alike, so the error is that of the region's annual residuals.
    residuals = values - design @ coefficients.T
    annual_residuals = np.array([np.nanmedian(residuals[years == year]) for year in observed_years])
    annual_design = np.array(
        [[1, year - years.mean(), is_source[years == year].mean()] for year in observed_years]
    )
    variance_factor = np.linalg.inv(annual_design.T @ annual_design + 1e-9 * np.eye(3))[-1, -1]
    variance = variance_factor * (annual_residuals**2).sum() / (len(observed_years) - 3)
    return _PixelSteps(
        np.nanmean(values, axis=0) - np.median(coefficients[:, -1]) / 2, coefficients[:, -1], float(variance)
    )
