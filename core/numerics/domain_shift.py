"""Detection of differences between imagery and a model's training data that land-cover change cannot explain.

`pixels` is shaped (band_count, pixel_count). `reference` (the training scene) and `observed` (the new scene)
are band percentiles, shaped (band_count, len(PERCENTILE_LEVELS)). `ranges` is shaped (band_count, 2), and has
the minimum and maximum of the training data.
"""

from __future__ import annotations

import numpy as np

PERCENTILE_LEVELS = (0.5, 2, 10, 25, 50, 75, 90, 98, 99.5)  # part of the model file format
_DARK, _MEDIAN, _BRIGHT = 1, 4, 7  # indices of the 2nd, 50th and 98th percentiles
MIN_LOG_GAIN = 0.04  # the smallest absolute log gain that is reported
UNIT_MISMATCH_FACTOR = 20  # no surface is this many times brighter or darker than all training data


def compute_band_percentiles(pixels: np.ndarray) -> np.ndarray:
    """Compute each band's percentiles at PERCENTILE_LEVELS."""
    return np.percentile(pixels.astype(float), PERCENTILE_LEVELS, axis=1).T


def detect_unit_mismatch(ranges: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Return a mask of the bands whose values are in different units from the training data."""
    minimum, magnitude = ranges[:, 0], np.abs(ranges).max(axis=1)
    median, brightest = np.percentile(np.abs(pixels), [50, 99], axis=1)
    is_too_bright = (median > UNIT_MISMATCH_FACTOR * magnitude) & (magnitude > 0)
    is_too_dark = (brightest < minimum / UNIT_MISMATCH_FACTOR) & (brightest > 0)
    is_fractional = (
        (magnitude > UNIT_MISMATCH_FACTOR) & (brightest <= 1.5) & (pixels != np.rint(pixels)).any(axis=1)
    )
    is_decibels = (minimum >= 0) & (np.median(pixels, axis=1) < -magnitude)
    return is_too_bright | is_too_dark | is_fractional | is_decibels


def detect_shifted_bands(reference: np.ndarray, ranges: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return a mask of the bands whose distribution has shifted implausibly.

    A greener year or another area of the same region stays close to `ranges`. An offset that was not applied
    shifts the dark and bright percentiles of every band in the same direction.
    """
    (minimum, maximum), median = ranges.T, observed[:, _MEDIAN]
    span = maximum - minimum
    is_varying = span > 0
    is_out_of_range = (
        (median < minimum - span / 4)
        | (median > maximum + span / 4)
        | ((minimum > 0) & (median < minimum / 3))
    )
    is_compressed = (observed[:, -1] < reference[:, _MEDIAN] / 4) & (reference[:, _MEDIAN] > span / 10)
    differences = (observed - reference)[is_varying][:, [_DARK, _MEDIAN, _BRIGHT]]
    shifts = differences / _compute_robust_ranges(reference)[is_varying, None]
    has_common_offset = ((shifts > 0.03).all() or (shifts < -0.03).all()) and np.median(np.abs(shifts)) > 0.2
    is_shifted = is_varying & (is_out_of_range | is_compressed | detect_single_band_gain(reference, observed))
    return is_shifted if is_shifted.any() else is_varying & has_common_offset


def estimate_common_gain(reference: np.ndarray, observed: np.ndarray) -> float | None:
    """Return the factor that scales nearly all bands at nearly all percentiles, or None if there is none.

    Greening, drying and land-cover change affect bands, and dark and bright surfaces, by different factors.
    """
    band_indices, log_ratios = _compute_log_ratios(reference, observed)
    if len(band_indices) < 2:
        return None
    log_gain = np.median(log_ratios)
    is_consistent = (np.abs(log_ratios - log_gain) < abs(log_gain) / 2).mean(axis=1) > 0.8
    return float(np.exp(log_gain)) if abs(log_gain) > MIN_LOG_GAIN and is_consistent.mean() > 0.8 else None


def detect_single_band_gain(reference: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return a mask of the band, if any, that is scaled by a constant while the others are unchanged.

    Land-cover change always affects several bands.
    """
    band_indices, log_ratios = _compute_log_ratios(reference, observed)
    is_scaled = np.zeros(len(reference), bool)
    if len(band_indices) > 2:
        log_gains = np.median(log_ratios, axis=1)
        index = np.abs(log_gains).argmax()
        magnitude = abs(log_gains[index])
        other_magnitudes = np.abs(np.delete(log_ratios, index, axis=0)).mean(axis=1)
        is_uniform = np.abs(log_ratios[index] - log_gains[index]).max() < magnitude / 4
        is_scaled[band_indices[index]] = (
            magnitude > MIN_LOG_GAIN and is_uniform and other_magnitudes.max() < magnitude / 8
        )
    return is_scaled


def find_swapped_bands(reference: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the indices of the bands that match another reference band much better than their own."""
    from scipy.optimize import linear_sum_assignment

    scales = (_compute_robust_ranges(observed)[:, None] + _compute_robust_ranges(reference)[None]) / 2
    costs = np.abs(observed[:, None, 1:-1] - reference[None, :, 1:-1]).mean(axis=2) / scales
    bands, matches = linear_sum_assignment(costs)
    swapped = bands[bands != matches]
    original_cost, matched_cost = costs[swapped, swapped].sum(), costs[swapped, matches[swapped]].sum()
    # If the entire scene has changed, two similar bands can match each other by coincidence.
    excess_cost = original_cost - len(swapped) * np.median(costs[bands, matches])
    is_significant = (
        matched_cost < original_cost / 3
        and excess_cost > 0.1 * len(swapped)
        and original_cost - matched_cost > 0.4 * costs.trace()
    )
    return swapped if is_significant else swapped[:0]


def _compute_log_ratios(reference: np.ndarray, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of the bands that are positive in both, and their log ratios at the inner levels."""
    band_indices = np.flatnonzero(((reference > 0) & (observed > 0))[:, 1:-1].all(axis=1))
    return band_indices, np.log(observed[band_indices, 1:-1] / reference[band_indices, 1:-1])


def _compute_robust_ranges(percentiles: np.ndarray) -> np.ndarray:
    return percentiles[:, _BRIGHT] - percentiles[:, _DARK] + 1e-30
