"""Iteratively reweighted multivariate alteration detection (IR-MAD; Nielsen 2007), and a change score.

Canonical correlation analysis pairs linear combinations of two dates' bands. Their differences are the MAD
variates, whose standardised sum of squares does not depend on the gain or the offset of any band.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from ...numerics.gaussian import MaskedGaussianFilter, compute_gaussian_radius
from ...numerics.jit import compile_kernel

MAX_VARIATES = 12  # a date with more bands is reduced to its leading principal components
NOISE_FLOOR = 0.01  # in standard deviations of a band; it keeps identical images from being singular
ITERATION_COUNT = 5  # further reweighting concentrates on ever fewer pixels, and detects less change
MAX_FIT_PIXELS = 15_000
MIN_PIXELS_PER_VARIATE = 10
MIN_UNCHANGED_FRACTION = 0.15  # the calibration starts from this fraction of the pixels
CLIP_SCORE, CLIP_ITERATION_COUNT = 3, 20
MAD_TO_STANDARD_DEVIATION = 1.4826
SMOOTHING_SIGMA, SMOOTHING_TRUNCATE = 0.8, 2.5  # pixels; sigmas
MAX_SMOOTHING_GAIN = 1  # the amount by which its neighbours can raise a pixel's score
HALO = compute_gaussian_radius(SMOOTHING_SIGMA, SMOOTHING_TRUNCATE)


@dataclass(frozen=True)
class MadTransform:
    """The affine map from two dates' bands to their standardised MAD variates.

    Attributes
    ----------
    weights : (variate_count, band_count of both dates) float32 array
    means : (band_count of both dates,) float32 array
    correlations : (variate_count,) array
        The canonical correlations, in descending order.
    """

    weights: np.ndarray
    means: np.ndarray
    correlations: np.ndarray

    @classmethod
    def fit(
        cls,
        before: np.ndarray,
        after: np.ndarray,
        anchor: np.ndarray | None = None,
        iteration_count: int = ITERATION_COUNT,
    ) -> MadTransform:
        """Fit the transform, reweighting each pixel by its probability of no change.

        Parameters
        ----------
        before, after : (band_count, pixel_count) arrays
            Co-located pixels in random order. The band counts may differ.
        anchor : (band_count of both dates, anchor_count) array, optional
            Pixels that are known to be unchanged. The iteration starts from them, so that it does not
            converge to a change that covers most of the scene. It is ignored if it has too few pixels.
        iteration_count : int
            1 gives the MAD transform without reweighting.
        """
        pixels = np.vstack([before[:, :MAX_FIT_PIXELS], after[:, :MAX_FIT_PIXELS]]).astype(float)
        first, second = (_fit_projection(values) for values in np.split(pixels, [len(before)]))
        projection = np.zeros((len(first) + len(second), len(pixels)))
        projection[: len(first), : len(before)], projection[len(first) :, len(before) :] = first, second

        def fit_weighted(values: np.ndarray, weights: np.ndarray) -> MadTransform:
            means = values @ weights / weights.sum()
            components = projection @ (values - means[:, None])
            covariance = (components * weights) @ components.T / weights.sum()
            variates, correlations = _solve_canonical_variates(covariance, len(first))
            return cls((variates @ projection).astype(np.float32), means.astype(np.float32), correlations)

        min_weight = MIN_PIXELS_PER_VARIATE * min(len(first), len(second))
        initial = anchor if anchor is not None and anchor.shape[1] >= min_weight else pixels
        transform = fit_weighted(initial, np.ones(initial.shape[1]))
        for _ in range(iteration_count - 1):
            chi_square = transform.compute_chi_square(*np.split(pixels, [len(before)]))
            weights = special.chdtrc(len(transform.weights), chi_square.astype(float))
            if weights.sum() < min_weight:
                break
            transform = fit_weighted(pixels, weights)
        return transform

    def compute_chi_square(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Compute each pixel's sum of squared variates, from (band_count, pixel_count) arrays."""
        return _sum_squared_variates(
            np.ascontiguousarray(before, np.float32),
            np.ascontiguousarray(after, np.float32),
            self.weights,
            self.means,
        )


@dataclass(frozen=True)
class ChangeScorer:
    """Scores change as the logarithm of the chi-square statistic, standardised on the unchanged pixels.

    The statistic of real imagery has much heavier tails than the chi-square distribution, so its `location` and
    `scale` are estimated from the scene.
    """

    transform: MadTransform
    location: float = 0
    scale: float = 1

    @classmethod
    def fit(cls, before: np.ndarray, after: np.ndarray, anchor: np.ndarray | None = None) -> ChangeScorer:
        """Fit the transform and calibrate the score. The parameters are those of `MadTransform.fit`."""
        transform = MadTransform.fit(before, after, anchor)
        half_count = len(transform.weights) / 2
        # The mean and standard deviation of log chi-square. Anything below them is under NOISE_FLOOR.
        min_location = float(special.digamma(half_count) + np.log(2))
        min_scale = float(np.sqrt(special.polygamma(1, half_count)))
        statistics = np.sort(cls(transform).score_pixels(before, after))
        count = max(1, int(MIN_UNCHANGED_FRACTION * len(statistics)))
        for _ in range(CLIP_ITERATION_COUNT):  # sigma clipping from below stops at the lowest mode
            median = float(np.median(statistics[:count]))
            deviation = MAD_TO_STANDARD_DEVIATION * float(np.median(np.abs(statistics[:count] - median)))
            location, scale = max(median, min_location), max(deviation, min_scale)
            count = int(np.searchsorted(statistics, location + CLIP_SCORE * scale))
        return cls(transform, location, scale)

    def score_pixels(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Score (band_count, pixel_count) arrays, in standard deviations of the unchanged pixels."""
        chi_square = self.transform.compute_chi_square(before, after)
        scores = np.log(np.maximum(chi_square, np.float32(0.1), out=chi_square), out=chi_square)
        scores -= np.float32(self.location)
        scores /= np.float32(self.scale)
        return scores

    def score_image(self, before: np.ndarray, after: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Score (band_count, height, width) images, with smoothing over the `valid` pixels within HALO.

        A pixel gains at most MAX_SMOOTHING_GAIN, so that a strong change does not spread beyond its edge.
        """
        scores = self.score_pixels(before.reshape(len(before), -1), after.reshape(len(after), -1))
        scores = scores.reshape(valid.shape)
        smoothed = MaskedGaussianFilter(valid, SMOOTHING_SIGMA, SMOOTHING_TRUNCATE)(scores)
        return np.minimum(smoothed, scores + np.float32(MAX_SMOOTHING_GAIN), out=smoothed)


def _fit_projection(pixels: np.ndarray) -> np.ndarray:
    """Fit the map from bands to the leading principal components of the standardised bands."""
    is_varying = np.ptp(pixels, axis=1) > 0
    scale = np.divide(1, pixels.std(axis=1), out=np.zeros(len(pixels)), where=is_varying)
    standardised = (pixels - pixels.mean(axis=1, keepdims=True)) * scale[:, None]
    axes = np.linalg.eigh(standardised @ standardised.T)[1]
    return axes.T[::-1][: np.clip(is_varying.sum(), 1, MAX_VARIATES)] * scale


def _solve_canonical_variates(covariance: np.ndarray, split: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit-variance MAD weights and the canonical correlations. Date 2 starts at row `split`."""
    covariance = covariance + NOISE_FLOOR**2 * np.eye(len(covariance))
    first = np.linalg.inv(np.linalg.cholesky(covariance[:split, :split]))
    second = np.linalg.inv(np.linalg.cholesky(covariance[split:, split:]))
    left, correlations, right = np.linalg.svd(
        first @ covariance[:split, split:] @ second.T, full_matrices=False
    )
    variates = np.hstack([left.T @ first, -right @ second])
    return variates / np.sqrt(2 * (1 - correlations))[:, None], correlations


@compile_kernel
def _sum_squared_variates(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray, means: np.ndarray
) -> np.ndarray:
    block_size = 1024  # the bands of one block stay in the CPU cache
    sums, variate = np.zeros(before.shape[1], np.float32), np.empty(block_size, np.float32)
    for start in range(0, len(sums), block_size):
        block_sums = sums[start : start + block_size]
        for row in range(len(weights)):
            for i in range(len(block_sums)):
                variate[i] = 0
            for band in range(len(means)):
                values = before[band, start:] if band < len(before) else after[band - len(before), start:]
                weight, mean = weights[row, band], means[band]
                for i in range(len(block_sums)):
                    variate[i] += weight * (values[i] - mean)
            for i in range(len(block_sums)):
                block_sums[i] += variate[i] * variate[i]
    return sums
