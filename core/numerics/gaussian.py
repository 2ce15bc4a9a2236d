"""Separable Gaussian filtering in float32, several times faster than scipy.ndimage."""

from __future__ import annotations

import math

import numpy as np

from .jit import compile_kernel


def compute_gaussian_radius(sigma: float, truncate: float = 3) -> int:
    """Return the radius in pixels of a Gaussian kernel that is truncated at `truncate` × `sigma`."""
    return math.ceil(truncate * sigma)


def convolve_gaussian(image: np.ndarray, sigma: float, truncate: float = 3) -> np.ndarray:
    """Convolve an image with an unnormalised Gaussian kernel, treating pixels outside the image as 0.

    The kernel's peak is 1. Divide by the convolution of the weights to obtain a weighted mean.

    Parameters
    ----------
    image : (height, width) array
    sigma : float
        Standard deviation in pixels.
    truncate : float
        Kernel radius in standard deviations.
    """
    radius = compute_gaussian_radius(sigma, truncate)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2).astype(np.float32)
    return _convolve_separable(np.ascontiguousarray(image, np.float32), taps)


class MaskedGaussianFilter:
    """A callable that returns the Gaussian-weighted mean of the valid pixels around each pixel of an image.

    The result is 0 where no valid pixel is within the kernel.

    Parameters
    ----------
    valid : (height, width) bool array
    sigma : float
        Standard deviation in pixels.
    truncate : float
        Kernel radius in standard deviations.
    """

    def __init__(self, valid: np.ndarray, sigma: float, truncate: float = 2.5) -> None:
        self._weights = np.ascontiguousarray(valid, np.float32)
        self._sigma, self._truncate = sigma, truncate
        weight_sums = convolve_gaussian(self._weights, sigma, truncate)
        self._normalisation = 1 / np.maximum(weight_sums, np.float32(1e-6))

    def __call__(self, image: np.ndarray) -> np.ndarray:
        masked = np.multiply(image, self._weights, dtype=np.float32, order="C")
        blurred = convolve_gaussian(masked, self._sigma, self._truncate)
        blurred *= self._normalisation
        return blurred


@compile_kernel
def _convolve_separable(image: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Convolve each row vertically into a zero-padded line buffer, and then horizontally."""
    height, width = image.shape
    radius = len(taps) // 2
    blurred = np.zeros((height, width), np.float32)
    padded = np.zeros(width + 2 * radius, np.float32)
    line, values = padded[radius : radius + width], image.reshape(-1)
    for row in range(height):
        for column in range(width):
            line[column] = 0
        start, stop = max(row - radius, 0), min(row + radius + 1, height)
        _add_weighted(line, values[start * width :], width, taps[start - row + radius : stop - row + radius])
        _add_weighted(blurred[row], padded, 1, taps)
    return blurred


@compile_kernel
def _add_weighted(sums: np.ndarray, values: np.ndarray, stride: int, taps: np.ndarray) -> None:
    """Add taps[k] × values[k × stride + i] to sums[i], unrolled by four taps to reduce stores."""
    unrolled_count = len(taps) - len(taps) % 4
    for k in range(0, unrolled_count, 4):
        tap0, tap1, tap2, tap3 = taps[k], taps[k + 1], taps[k + 2], taps[k + 3]
        line0, line1, line2, line3 = (
            values[k * stride :],
            values[(k + 1) * stride :],
            values[(k + 2) * stride :],
            values[(k + 3) * stride :],
        )
        for i in range(len(sums)):
            sums[i] = sums[i] + tap0 * line0[i] + tap1 * line1[i] + tap2 * line2[i] + tap3 * line3[i]
    for k in range(unrolled_count, len(taps)):
        tap, line = taps[k], values[k * stride :]
        for i in range(len(sums)):
            sums[i] += tap * line[i]
