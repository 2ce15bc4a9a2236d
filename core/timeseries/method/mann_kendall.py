"""The Mann-Kendall trend test for many pixels, and control of its false discovery rate.

A map has too many p-values to sort, so they are quantised to significance levels and counted.
"""

from __future__ import annotations

import numpy as np
from scipy.special import erfc, ndtri

from ...numerics.jit import compile_kernel

MIN_YEAR_COUNT = 8
SIGNIFICANCE = 0.05
FALSE_DISCOVERY_RATE = 0.10
SIGNIFICANT_Z = float(-ndtri(SIGNIFICANCE / 2))
LEVELS_PER_Z = 1000
MAX_LEVEL = 16_000
LANES = 256  # pixels that are processed together


def compute_mann_kendall(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compute each pixel's Mann-Kendall z-score, corrected for ties and for continuity.

    Parameters
    ----------
    values : (year_count, pixel_count) float32 array
        Annual values in chronological order, with NaN for missing values.

    Returns
    -------
    z : (pixel_count,) float64 array
        Positive for an increasing trend.
    year_counts : (pixel_count,) int32 array
        The number of valid years.
    """
    z, year_counts = np.empty(values.shape[1]), np.empty(values.shape[1], np.int32)
    _compute_z_scores(values, z, year_counts)
    return z, year_counts


def compute_p_values(z: np.ndarray) -> np.ndarray:
    """Return the two-sided p-values of z-scores."""
    return erfc(np.abs(z) / np.sqrt(2))


def quantise_significance(z: np.ndarray) -> np.ndarray:
    """Return int16 significance levels with the sign of `z`.

    The level is 0 where p > 0.05. Beyond that it grows by 1 for each 0.001 of z, up to `MAX_LEVEL`.
    """
    levels = (np.floor((np.abs(z) - SIGNIFICANT_Z) * LEVELS_PER_Z) + 1).clip(0, MAX_LEVEL)
    return np.copysign(levels, z).astype(np.int16)


def find_significance_threshold(counts: np.ndarray, inflation: float = 1.0) -> int:
    """Return the lowest significance level that passes the procedure of Benjamini and Hochberg (1995).

    Parameters
    ----------
    counts : int array
        The number of pixels at each absolute level of `quantise_significance`.
    inflation : float
        The factor on the variance of Mann-Kendall's S, from `compute_variance_inflation`.

    Returns
    -------
    int
        ``len(counts)`` if no level passes.
    """
    z = SIGNIFICANT_Z + (np.arange(len(counts)) - 0.5) / LEVELS_PER_Z
    ranks = counts[::-1].cumsum()[::-1]
    is_discovery = compute_p_values(z / np.sqrt(inflation)) <= FALSE_DISCOVERY_RATE * ranks / counts.sum()
    passing = np.flatnonzero(is_discovery[1:] & (counts[1:] > 0))
    return int(passing[0]) + 1 if len(passing) else len(counts)


def compute_variance_inflation(correlation: float, year_count: int) -> float:
    """Return the factor by which a lag-1 `correlation` inflates the variance of S (Hamed and Rao 1998)."""
    lags = np.arange(1, year_count)
    overlaps = year_count - lags
    weights = overlaps * (overlaps - 1) * (overlaps - 2) / (year_count * (year_count - 1) * (year_count - 2))
    return float(1 + 2 * (weights * correlation**lags).sum())


@compile_kernel
def _compute_z_scores(values: np.ndarray, z: np.ndarray, year_counts: np.ndarray) -> None:
    """Fill `z` and `year_counts`.

    A value that equals e earlier values adds 6e(e + 2) to the tie correction Σ t(t - 1)(2t + 5).
    """
    year_count, pixel_count = values.shape
    block = np.zeros((year_count, LANES), np.float32)
    scores, equal_counts = np.zeros(LANES, np.int32), np.zeros(LANES, np.int32)
    tie_corrections, valid_counts = np.zeros(LANES, np.int32), np.zeros(LANES, np.int32)
    for start in range(0, pixel_count, LANES):
        width = min(LANES, pixel_count - start)
        scores[:], tie_corrections[:], valid_counts[:] = 0, 0, 0
        for late in range(year_count):
            row = values[late, start : start + width]
            for lane in range(width):
                block[late, lane] = row[lane]
            equal_counts[:] = 0
            for early in range(late):
                for lane in range(LANES):
                    later, earlier = block[late, lane], block[early, lane]
                    scores[lane] += np.int32(later > earlier) - np.int32(later < earlier)
                    equal_counts[lane] += np.int32(later == earlier)
            for lane in range(LANES):
                tie_corrections[lane] += 6 * equal_counts[lane] * (equal_counts[lane] + 2)
                valid_counts[lane] += np.int32(block[late, lane] == block[late, lane])
        for lane in range(width):
            n, score = valid_counts[lane], scores[lane]
            variance = (n * (n - 1) * (2 * n + 5) - tie_corrections[lane]) / 18
            z[start + lane] = (score - np.sign(score)) / np.sqrt(variance) if score else 0.0
            year_counts[start + lane] = n
