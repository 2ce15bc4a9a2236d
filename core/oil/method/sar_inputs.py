"""Input planes of the SAR networks: amplitude normalised by the open sea's level and speckle."""

from __future__ import annotations

import numpy as np

_BLOCK_SIZE, _LAG = 4, 3
_MIN_RELATIVE_SPECKLE = 0.004  # lossy compression can remove all speckle


def estimate_sea_statistics(amplitude: np.ndarray) -> tuple[float, float]:
    """Estimate the sea's amplitude level and the standard deviation of its speckle.

    The level is the upper quartile, so that it remains that of the sea where oil covers most of the image.
    `amplitude` is one plane, with NaN at nodata. Both results are NaN if it has no fully valid block.
    """
    row_count, column_count = (size // _BLOCK_SIZE for size in amplitude.shape)
    cropped = amplitude[: row_count * _BLOCK_SIZE, : column_count * _BLOCK_SIZE]
    blocks = cropped.reshape(row_count, _BLOCK_SIZE, column_count, _BLOCK_SIZE)
    means = blocks.sum(axis=1).sum(axis=2) / _BLOCK_SIZE**2
    differences = np.abs(
        [blocks[:, 0, :, 0] - blocks[:, _LAG, :, _LAG], blocks[:, 0, :, _LAG] - blocks[:, _LAG, :, 0]]
    )
    valid = np.isfinite(means)
    if not valid.any():
        return np.nan, np.nan
    # In an 8-bit image, land is often saturated.
    is_sea = valid & (means < 0.99 * means[valid].max())
    is_sea = is_sea if is_sea.any() else valid
    median, level = np.percentile(means[is_sea], [50, 75])
    differences = differences[:, is_sea & (means >= median)]
    level = max(float(level), 1e-12)
    speckle = 1.2 * float(differences[differences <= np.percentile(differences, 90)].mean())
    return level, max(speckle, _MIN_RELATIVE_SPECKLE * level)


def build_sar_inputs(
    amplitude: np.ndarray, level: np.ndarray | float, speckle: np.ndarray | float
) -> np.ndarray:
    """Build the three input planes, which are 0 at nodata.

    They are the deviation from the sea's `level` relative to that level, the same deviation relative to the
    `speckle` standard deviation, and validity.
    """
    valid = np.isfinite(amplitude)
    deviation = np.where(valid, amplitude - level, np.float32(0))
    z_scores = np.minimum(deviation / speckle, 12) / 3
    return np.array(
        [2 * np.minimum(deviation / level, 1.5), z_scores / np.sqrt(1 + np.abs(z_scores)), valid], np.float32
    )
