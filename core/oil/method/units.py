"""Conversion of stored values to SAR amplitude, or to RGB in [0, 1]."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .resampling import compute_block_means

AMPLITUDE, POWER, DECIBELS = SAR_UNITS = "amplitude", "power", "dB"
# Full-resolution blocks of an image, each (bands, rows, columns) with NaN at nodata.
SampleBlocks = Sequence[np.ndarray]


@dataclass(frozen=True)
class AmplitudeConverter:
    """A callable that converts stored SAR values to relative amplitude.

    Attributes
    ----------
    units : str
        One of `SAR_UNITS`.
    reference_value : float
        The stored value that becomes an amplitude of 1.
    steps_per_decibel : int
        10 or 100 if decibels are stored in tenths or hundredths.
    """

    units: str
    reference_value: float
    steps_per_decibel: int = 1

    @classmethod
    def fit(cls, blocks: SampleBlocks, units: str | None = None) -> AmplitudeConverter:
        """Fit a converter whose reference is the median of `blocks`. `units` is inferred if it is None."""
        values = _collect_valid_values(blocks)
        units = units or _infer_units(blocks, values)
        usable_values = values if units == DECIBELS else values[values > 0]
        median = float(np.median(usable_values)) if usable_values.size else 1
        # Sea backscatter lies between -45 and -4 dB, so lower values are tenths or hundredths.
        steps_per_decibel = 10 ** int(np.searchsorted((45, 400), -median)) if units == DECIBELS else 1
        return cls(units, median, steps_per_decibel)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.units == DECIBELS:
            decibels = np.clip((values - np.float32(self.reference_value)) / self.steps_per_decibel, -200, 60)
            return np.exp(decibels * np.float32(math.log(10) / 20))
        ratio = np.clip(values / np.float32(self.reference_value), 0, 1e6)
        return np.sqrt(ratio) if self.units == POWER else np.minimum(ratio, 1e3)


@dataclass(frozen=True)
class RgbConverter:
    """A callable that converts stored values to RGB, as fractions of `white_level`. One band becomes grey."""

    white_level: float

    @classmethod
    def fit(cls, blocks: SampleBlocks, is_8_bit: bool) -> RgbConverter:
        """Fit a converter with a standard white level if one matches `blocks`, or else with a stretch."""
        highlight = float(np.percentile(_collect_valid_values(blocks), 99.9))
        for white_level in (1, 255, 65535):
            if white_level / 3 < highlight <= white_level and not is_8_bit:
                return cls(white_level)
        return cls(255 if is_8_bit or highlight <= 0 else highlight / 0.85)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        scaled = np.clip(values * np.float32(1 / self.white_level), 0, 1)
        return scaled if len(scaled) == 3 else np.repeat(scaled[:1], 3, axis=0)


def _collect_valid_values(blocks: SampleBlocks) -> np.ndarray:
    return np.concatenate([block[np.isfinite(block)] for block in blocks])


def _infer_units(blocks: SampleBlocks, values: np.ndarray) -> str:
    """Infer the SAR units from the sign, the magnitude and the speckle of the values.

    Decibels are negative, and integers are an 8-bit image or a product's amplitude counts. Power has twice
    the relative speckle of amplitude, and over a calibrated sea it is much smaller than amplitude.
    """
    if (values < 0).mean() > 0.4:
        return DECIBELS
    if (values == np.round(values)).all() and np.median(values) < 1000:
        return AMPLITUDE
    median = max(float(np.median(values)), 1e-12)
    variation, skewness = _measure_speckle(blocks)
    if 10 < median < 100 and values.max() < 150 and variation < 0.08:  # decibels of uncalibrated counts
        return DECIBELS
    # Single-look amplitude is Rayleigh distributed. Power with the same variation has a skewness of 1.
    if 0.47 < variation < 0.56 and skewness < 0.72:
        return AMPLITUDE
    magnitude_score = np.clip(math.log(0.07 / median), -1, 2) if median < 1000 else 0.5
    return POWER if 2 * math.log(variation / 0.33) + 0.8 * magnitude_score > 0 else AMPLITUDE


def _measure_speckle(blocks: SampleBlocks) -> tuple[float, float]:
    """Measure the median coefficient of variation and the median skewness in windows of 24 × 24 pixels."""
    moments = []
    for block in blocks:
        scaled = np.minimum(block[0] / max(float(np.nanmean(np.abs(block))), 1e-30), 1e6)
        means = compute_block_means(np.array([scaled, scaled**2, scaled**3]), 24)
        moments.append(means[:, means[0] > 1e-6].astype(float))
    mean, mean_square, mean_cube = np.hstack(moments)
    if not mean.size:
        return 1e-3, 0
    variation = np.sqrt(np.maximum(mean_square / mean**2 - 1, 1e-6))
    skewness = (mean_cube / mean**3 - 3 * variation**2 - 1) / variation**3
    return float(np.median(variation)), float(np.median(skewness))
