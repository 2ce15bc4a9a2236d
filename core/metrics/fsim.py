"""The feature similarity index (FSIM) of two greyscale images (Zhang, Zhang, Mou and Zhang 2011)."""

from __future__ import annotations

import numpy as np
from scipy import fft, ndimage

LUMA_WEIGHTS = np.array([0.299, 0.587, 0.114])
_PHASE_CONSTANT, _GRADIENT_CONSTANT = 0.85, 160  # for grey levels from 0 to 255
_SCHARR_KERNEL = np.array([[3, 0, -3], [10, 0, -10], [3, 0, -3]]) / 16
_WAVELENGTHS = (6, 12, 24, 48)
_ORIENTATION_COUNT = 4
_BANDWIDTH, _ANGULAR_OVERLAP = 0.55, 1.2
_NOISE_DEVIATIONS, _NOISE_OVERESTIMATE = 2, 1.7
_EPSILON = 1e-12


def compute_downsampling_factor(height: int, width: int) -> int:
    """Compute the size of the blocks that FSIM averages first, which models a typical viewing distance."""
    return max(1, round(min(height, width) / 256))


def compute_fsim(first: np.ndarray, second: np.ndarray) -> float | None:
    """Compute the FSIM of two images, in [0, 1]; None if both are constant.

    Parameters
    ----------
    first, second : (height, width) array
        Grey levels from 0 to 255, already downsampled by `compute_downsampling_factor`.
    """
    phases = _compute_phase_congruency(first), _compute_phase_congruency(second)
    gradients = _compute_gradient_magnitude(first), _compute_gradient_magnitude(second)
    similarity = _compute_similarity(*phases, _PHASE_CONSTANT) * _compute_similarity(
        *gradients, _GRADIENT_CONSTANT
    )
    weights = np.maximum(*phases)
    return float(np.average(similarity, weights=weights)) if weights.sum() > 1e-3 else None


def _compute_similarity(first: np.ndarray, second: np.ndarray, constant: float) -> np.ndarray:
    return (2 * first * second + constant) / (first**2 + second**2 + constant)


def _compute_gradient_magnitude(image: np.ndarray) -> np.ndarray:
    kernels = _SCHARR_KERNEL, _SCHARR_KERNEL.T
    return np.hypot(*(ndimage.convolve(image.astype(float), kernel, mode="constant") for kernel in kernels))


def _compute_phase_congruency(image: np.ndarray) -> np.ndarray:
    """Compute Kovesi's measure: the phase agreement of log-Gabor responses over all scales, above the noise."""
    y_frequencies, x_frequencies = np.meshgrid(*map(_compute_frequencies, image.shape), indexing="ij")
    radius, direction = np.hypot(y_frequencies, x_frequencies), np.arctan2(-x_frequencies, y_frequencies)
    low_pass = 1 / (1 + (radius / 0.45) ** 30)
    log_ratios = [np.log(np.maximum(radius, _EPSILON) * wavelength) for wavelength in _WAVELENGTHS]
    radial_filters = low_pass * np.exp(-np.square(log_ratios) / (2 * np.log(_BANDWIDTH) ** 2))

    spectrum = fft.fft2(image - image.mean())
    energy, amplitude = np.zeros(image.shape), np.zeros(image.shape)
    for angle in np.arange(_ORIENTATION_COUNT) * np.pi / _ORIENTATION_COUNT:
        angular_distance = np.angle(np.exp(1j * (direction - angle)))
        filters = radial_filters * np.exp(
            -0.5 * (angular_distance * _ORIENTATION_COUNT * _ANGULAR_OVERLAP / np.pi) ** 2
        )
        responses = fft.ifft2(spectrum * filters)
        total = responses.sum(axis=0)
        aligned = responses * np.conj(total) / (np.abs(total) + _EPSILON)
        agreement = (aligned.real - np.abs(aligned.imag)).sum(axis=0)
        energy += np.maximum(agreement - _estimate_noise_energy(responses[0], filters), 0)
        amplitude += np.abs(responses).sum(axis=0)
    return energy / (amplitude + 1e-4)


def _estimate_noise_energy(finest_response: np.ndarray, filters: np.ndarray) -> float:
    """Estimate the noise threshold from the finest scale, assuming Rayleigh-distributed noise energy."""
    power = np.median(np.abs(finest_response) ** 2) / np.log(2) / max((filters[0] ** 2).mean(), _EPSILON)
    rayleigh = np.sqrt(power * (fft.ifft2(filters.sum(axis=0)).real ** 2).sum())
    return rayleigh * (np.sqrt(np.pi / 2) + _NOISE_DEVIATIONS * np.sqrt(2 - np.pi / 2)) / _NOISE_OVERESTIMATE


def _compute_frequencies(length: int) -> np.ndarray:
    """Compute FFT frequencies. As in the authors' code, those of an odd length are scaled to span ±0.5."""
    return fft.fftfreq(length) * (length / (length - 1) if length % 2 and length > 1 else 1)
