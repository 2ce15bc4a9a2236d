"""The input of the PCNN: the log odds of oil in each cell of an image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MIN_LOG_ODDS = -30.0  # for a cell that must not fire


@dataclass(frozen=True)
class Stimulus:
    """An image and the networks' predictions for it.

    Attributes
    ----------
    image : (bands, rows, columns) array
        RGB in [0, 1], or SAR amplitude, with NaN at nodata.
    log_odds : (rows, columns) array
        The log odds of oil in an optical image, or of a dark patch in SAR.
    verdict_field : array or None
        For SAR, two planes on a coarser grid: the log odds that a dark patch is oil, and their weight.
    embedding : array or None
        The encoder's embedding of an optical image, on a coarser grid.
    is_on_water : bool
        Whether the image shows mainly water.
    """

    image: np.ndarray
    log_odds: np.ndarray
    verdict_field: np.ndarray | None = None
    embedding: np.ndarray | None = None
    is_on_water: bool = True

    @property
    def shape(self) -> tuple[int, ...]:
        """The row and column counts of the cells."""
        return self.log_odds.shape

    @property
    def is_sar(self) -> bool:
        """Whether the image is SAR."""
        return self.verdict_field is not None


def to_probability(log_odds: np.ndarray) -> np.ndarray:
    """Apply the logistic function, in float32."""
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds.astype(np.float32))


def compute_published_stimulus(image: np.ndarray) -> np.ndarray:
    """Compute the published method's stimulus: the image's bands in [0, 1], inverted so that dark cells fire."""
    planes = image.astype(np.float32)
    white_level = max(float(np.nanpercentile(planes, 99.9)), 1e-6)
    return np.nan_to_num(np.clip(1 - planes / white_level, 0, 1))
