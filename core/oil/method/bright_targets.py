"""Detection of vessels and platforms in SAR, with a constant false alarm rate (CFAR)."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .resampling import compute_block_means

_BLOCK_SIZE, _STRIP_HEIGHT = 8, 512  # cells
_CLUTTER_WINDOW = 7  # blocks
_CLUTTER_PERCENTILE = 75  # above the median, so that a slick beside a target does not lower the threshold
_MIN_Z_SCORE, _MIN_AMPLITUDE_RATIO = 7.0, 1.5
_MAX_TARGET_BLOCKS = 9  # a larger bright object is land


def detect_bright_targets(amplitude: np.ndarray) -> np.ndarray:
    """Return the (count, 2) column and row of the centre of each target's brightest cell.

    A target is at least 7 standard deviations brighter than the surrounding sea. `amplitude` is one plane, with
    NaN at nodata.
    """
    strips = np.split(amplitude, range(_STRIP_HEIGHT, len(amplitude), _STRIP_HEIGHT))
    means, deviations, maxima = np.concatenate(list(map(_compute_block_statistics, strips)), axis=1)
    # Nodata counts as bright clutter, which suppresses targets along a masked coast.
    level, clutter = (
        ndimage.percentile_filter(np.nan_to_num(plane, nan=1e9), _CLUTTER_PERCENTILE, _CLUTTER_WINDOW)
        for plane in (means, deviations)
    )
    is_bright = maxima > np.maximum(level + _MIN_Z_SCORE * clutter, _MIN_AMPLITUDE_RATIO * level)
    labels, _ = ndimage.label(is_bright, np.ones((3, 3)))
    centres = []
    for bounding_box in ndimage.find_objects(labels):
        if is_bright[bounding_box].sum() <= _MAX_TARGET_BLOCKS:
            rows, columns = (
                slice(span.start * _BLOCK_SIZE, span.stop * _BLOCK_SIZE) for span in bounding_box
            )
            window = amplitude[rows, columns]
            row, column = np.unravel_index(np.nanargmax(window), window.shape)
            centres.append((columns.start + column + 0.5, rows.start + row + 0.5))
    return np.array(centres, float).reshape(-1, 2)


def _compute_block_statistics(amplitude: np.ndarray) -> np.ndarray:
    """Compute three planes: the mean, the standard deviation and the maximum of each block."""
    values = amplitude.astype(np.float32)
    means, mean_squares = compute_block_means(np.array([values, values**2]), _BLOCK_SIZE)
    for axis, size in enumerate(values.shape):
        values = np.fmax.reduceat(values, np.arange(0, size, _BLOCK_SIZE), axis=axis)
    return np.array([means, np.sqrt(np.maximum(mean_squares - means**2, 0)), values])
