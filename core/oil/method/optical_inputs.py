"""Input planes of the optical stimulus networks.

An RGB image is a (3, rows, columns) array in [0, 1], with NaN at nodata.
"""

from __future__ import annotations

import numpy as np


def build_optical_inputs(rgb_image: np.ndarray, median_colour: np.ndarray | None = None) -> np.ndarray:
    """Build the seven input planes: RGB, its deviation from the median colour, and validity.

    Parameters
    ----------
    rgb_image : (3, rows, columns) array
    median_colour : (3, 1, 1) array, optional
        The reference colour, by default that of `rgb_image`. Pass it when `rgb_image` is one block of a
        larger image.

    Returns
    -------
    (7, rows, columns) float32 array
        Every plane is 0 at nodata.
    """
    valid = np.isfinite(rgb_image[0])
    median_colour = compute_median_colour(rgb_image) if median_colour is None else median_colour
    deviation = (rgb_image - median_colour) / (0.1 + 0.5 * median_colour.mean())
    deviation[[0, 2]] = 2 * (deviation[[0, 2]] - deviation[1])  # sheen is a faint change of hue
    return np.where(valid, np.array([*(3 * rgb_image - 1.3), *deviation, valid], np.float32), np.float32(0))


def compute_median_colour(rgb_image: np.ndarray) -> np.ndarray:
    """Compute the (3, 1, 1) median of a regular sample of valid pixels, or mid-grey if there are none."""
    step = max(1, int(np.sqrt(rgb_image[0].size) // 40))
    sample = rgb_image[:, ::step, ::step].reshape(3, -1)
    sample = sample[:, np.isfinite(sample[0])]
    return (np.median(sample, axis=1) if sample.size else np.full(3, 0.5, np.float32))[:, None, None]


def to_opponent_colours(rgb_image: np.ndarray) -> np.ndarray:
    """Convert RGB to brightness, red minus green, and yellow minus blue."""
    red, green, blue = rgb_image
    return np.array([(red + green + blue) / 3, red - green, red + green - 2 * blue])
