"""Relative radiometric normalisation of two scenes. Pixel arrays have shape (band_count, pixel_count)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .domain_shift import PERCENTILE_LEVELS, compute_band_percentiles

MAX_UNCHANGED_DISTANCE = 0.15  # standard deviations
MIN_STABLE_FRACTION = 0.3  # the fit assumes that at least this fraction of the pixels is unchanged
MAX_INFRARED_HAZE_FRACTION = 0.15  # of the mean of the brightest band
MAX_NEGLIGIBLE_SHIFT = 0.02  # standard deviations
_ITERATION_COUNT = 8


@dataclass(frozen=True)
class RadiometricTransform:
    """A callable that maps one scene's pixels to another's, with a gain and an offset for each band."""

    gains: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_percentiles(cls, source: np.ndarray, reference: np.ndarray) -> RadiometricTransform:
        """Fit a Theil–Sen line through corresponding percentiles, which is robust to local change.

        Parameters
        ----------
        source, reference : (band_count, len(PERCENTILE_LEVELS)) arrays
            Percentiles of the scene to transform and of the target scene.
        """
        lower, upper = np.triu_indices(len(PERCENTILE_LEVELS), 2)
        rises, runs = reference[:, upper] - reference[:, lower], source[:, upper] - source[:, lower]
        slopes = [rise[run > 0] / run[run > 0] for rise, run in zip(rises, runs)]
        gains = np.array([np.median(band_slopes) if len(band_slopes) else 1.0 for band_slopes in slopes])
        return cls(gains, np.median(reference - gains[:, None] * source, axis=1))

    @classmethod
    def from_moments(
        cls, source: np.ndarray, reference: np.ndarray, weights: np.ndarray
    ) -> RadiometricTransform:
        """Match each band's mean and standard deviation, over co-located pixels with the given `weights`."""
        pair = np.array([source, reference], float)
        means = np.average(pair, axis=2, weights=weights)
        deviations = np.sqrt(np.average(np.square(pair - means[..., None]), axis=2, weights=weights))
        is_varying = (np.ptp(pair[..., weights > 0], axis=2) > 0).all(axis=0)
        gains = np.divide(deviations[1], deviations[0], out=np.ones(len(source)), where=is_varying)
        return cls(gains, means[1] - gains * means[0])

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return pixels * self.gains.astype(np.float32)[:, None] + self.offsets.astype(np.float32)[:, None]


@dataclass(frozen=True)
class RadiometricChange:
    """The radiometric relation of a later scene to an earlier one, fitted on the least-changed pixels.

    Attributes
    ----------
    transform : RadiometricTransform
        Maps the later scene to the earlier one.
    standard_deviations, means : (band_count,) arrays
        Statistics of the earlier scene. A constant band has an infinite standard deviation.
    median_distance : float
        Median residual after the transform, in standard deviations.
    shifts : (band_count,) array
        Mean increase of each band before the transform, in standard deviations.
    """

    transform: RadiometricTransform
    standard_deviations: np.ndarray
    means: np.ndarray
    median_distance: float = 0.0
    shifts: np.ndarray | float = 0.0

    @classmethod
    def fit(cls, later: np.ndarray, earlier: np.ndarray) -> RadiometricChange:
        """Fit co-located pixels by least trimmed squares.

        Most pixels may have changed, so the better of two initialisations is returned: percentile matching
        and the identity.
        """
        deviations = earlier.std(axis=1, dtype=float)
        deviations = np.where(deviations > 0, deviations, np.inf).astype(np.float32)
        means = earlier.mean(axis=1, dtype=float)
        initial_transforms = (
            RadiometricTransform.from_percentiles(
                compute_band_percentiles(later), compute_band_percentiles(earlier)
            ),
            RadiometricTransform(np.ones(len(later)), np.zeros(len(later))),
        )
        fits = [cls(transform, deviations, means)._refine(later, earlier) for transform in initial_transforms]
        return min(
            fits, key=lambda fit: np.quantile(fit.compute_distances(later, earlier), MIN_STABLE_FRACTION)
        )

    def _refine(self, later: np.ndarray, earlier: np.ndarray) -> RadiometricChange:
        """Alternate between selecting the stable pixels and matching their means and standard deviations."""
        fit = self
        for _ in range(_ITERATION_COUNT):
            distances = fit.compute_distances(later, earlier)
            trimmed_distance, median_distance = np.quantile(distances, [MIN_STABLE_FRACTION, 0.5])
            is_stable = distances <= min(median_distance, 2 * trimmed_distance)
            xs, ys = (pixels.compress(is_stable, axis=1).astype(float) for pixels in (later, earlier))
            gains = np.divide(
                ys.std(axis=1), xs.std(axis=1), out=fit.transform.gains.copy(), where=np.ptp(xs, axis=1) > 0
            )
            offsets = ys.mean(axis=1) - gains * xs.mean(axis=1)
            fit = replace(fit, transform=RadiometricTransform(gains, offsets))
        shifts = (xs - ys).mean(axis=1) / self.standard_deviations
        return replace(fit, median_distance=float(median_distance), shifts=shifts)

    def compute_distances(self, later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Compute each pixel's root-mean-square residual over the bands, in standard deviations."""
        squares = np.zeros(later.shape[1], np.float32)
        for later_band, earlier_band, deviation in zip(
            self.transform(later), earlier, self.standard_deviations
        ):
            squares += np.square((later_band - earlier_band) / deviation)
        return np.sqrt(squares / np.float32(len(later)))

    def find_unchanged_pixels(self, later: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Return a mask of the pixels whose residual is below MAX_UNCHANGED_DISTANCE."""
        return self.compute_distances(later, earlier) < MAX_UNCHANGED_DISTANCE

    @property
    def is_mostly_unchanged(self) -> bool:
        """Whether most pixels are the same in both scenes after the transform."""
        return self.median_distance < 0.7 * MAX_UNCHANGED_DISTANCE

    @property
    def is_noticeable(self) -> bool:
        """Whether any band shifted by more than MAX_NEGLIGIBLE_SHIFT."""
        return bool(np.abs(self.shifts).max() > MAX_NEGLIGIBLE_SHIFT)

    @property
    def has_similar_gains(self) -> bool:
        """Whether both scenes have the same units, and all bands changed by a similar factor."""
        gains = self.transform.gains
        return bool(gains.min() > 0.5 and gains.max() < min(2, 1.2 * gains.min()))

    def is_illumination(self, wavelength_order: Sequence[int]) -> bool:
        """Return whether haze and illumination explain the change.

        They shift all bands in one direction with similar gains, and the path radiance of haze is small and
        decreases with wavelength. Greening and drying shift bands in opposite directions, and sand cover
        adds most in the infrared.

        Parameters
        ----------
        wavelength_order : sequence of int
            Band indices in order of increasing wavelength.
        """
        shifts = np.asarray(self.shifts)
        path_radiance = np.abs(self.transform.offsets / self.transform.gains)[list(wavelength_order)]
        has_one_direction = (shifts > -MAX_NEGLIGIBLE_SHIFT).all() or (shifts < MAX_NEGLIGIBLE_SHIFT).all()
        max_mean = np.abs(self.means).max()
        is_haze = (
            path_radiance.max() <= 1.1 * path_radiance[0] + 0.005 * max_mean
            and path_radiance[-1] <= MAX_INFRARED_HAZE_FRACTION * max_mean
        )
        return bool(has_one_direction and self.has_similar_gains and is_haze)
