"""Normalisation of band values into the network's input."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

INPUT_LIMIT = 1e6  # in units of `scale` from the median; only corrupt values exceed it
SOFTSIGNS = (3.0, 2.5), (5.0, 200.0)  # (height, width) of each term


@dataclass(frozen=True)
class BandScaling:
    """Robust standardisation of each band, followed by range compression.

    With x = (value - centre) / scale, the result is the sum of height * x / (width + |x|) over SOFTSIGNS. Like
    asinh, it is nearly linear for most pixels, and logarithmic for sun glint and ships. onnxruntime evaluates it
    several times faster than asinh, and with identical rounding on any number of threads.

    Attributes
    ----------
    centre, scale : (band_count,) float32 array
        The median and a robust standard deviation of each band.
    """

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, pixels: np.ndarray) -> BandScaling:
        """Estimate the scaling from valid pixels, shaped (band_count, pixel_count)."""
        pixels = pixels.astype(np.float64)
        low, centre, high = np.percentile(pixels, [5, 50, 95], axis=1)
        # The 5-95 % range of a normal distribution is 3.29 standard deviations; in a nearly constant band it is 0.
        scale = np.where(high > low, (high - low) / 3.29, pixels.std(axis=1))
        return cls(centre.astype(np.float32), np.where(scale > 0, scale, 1).astype(np.float32))

    def apply(self, bands: np.ndarray) -> np.ndarray:
        """Scale values shaped (band_count, height, width). NaN is preserved."""
        standardised = (bands - self.centre[:, None, None]) / self.scale[:, None, None]
        clipped = standardised.clip(-INPUT_LIMIT, INPUT_LIMIT)
        return clipped * sum(height / (width + np.abs(clipped)) for height, width in SOFTSIGNS)


def append_nodata_channel(scaled: np.ndarray) -> np.ndarray:
    """Set pixels that contain NaN to 0, and append a channel that is 1 at those pixels and 0 elsewhere.

    The channel distinguishes nodata from a valid pixel with the median colour, which is also 0.
    """
    missing = np.isnan(scaled).any(axis=0, keepdims=True)
    return np.concatenate([np.where(missing, 0, scaled), missing], dtype=np.float32)
