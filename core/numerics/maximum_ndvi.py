"""Maximum-NDVI compositing, with guards against shadow, sensor artefacts and haze over water."""

from __future__ import annotations

import numpy as np

from .jit import compile_kernel
from .medians import compute_median_composite

# Relative to the pixel's median near infrared. Shadow darkens red more than near infrared, which raises NDVI.
SHADOW_NIR_RATIO = 0.6
# Reflectance beyond these bounds is an artefact of the sensor or of the atmospheric correction.
MIN_RED = 0.005
MAX_NIR = 1.0
MAX_WATER_NIR = 0.15
MIN_VEGETATION_NDVI = 0.3
MIN_VEGETATION_NIR = 0.1


def compute_maximum_ndvi_composite(
    stored: np.ndarray, clear: np.ndarray, scales: np.ndarray, offsets: np.ndarray, red: int, nir: int
) -> np.ndarray:
    """Select all bands of each pixel's cloud-free observation with the highest NDVI.

    Haze raises the NDVI of water. A water pixel therefore takes the observation closest to its median near
    infrared, unless an observation shows vegetation.

    Parameters
    ----------
    stored, clear, scales, offsets : arrays
        As for `compute_median_composite`.
    red, nir : int
        The indices of the red and near-infrared bands.

    Returns
    -------
    (band_count, pixel_count) float32 array
        Reflectance; NaN where a pixel has no cloud-free observation.
    """
    pair_stored, pair_scales, pair_offsets = (
        np.ascontiguousarray(array[:, [red, nir]]) for array in (stored, scales, offsets)
    )
    composite = np.full(stored.shape[1:], np.nan, np.float32)
    _select_observations(
        stored=stored,
        clear=clear,
        scales=scales,
        offsets=offsets,
        red_index=red,
        nir_index=nir,
        medians=compute_median_composite(pair_stored, clear, pair_scales, pair_offsets),
        composite=composite,
    )
    return composite


@compile_kernel
def _select_observations(
    stored: np.ndarray,
    clear: np.ndarray,
    scales: np.ndarray,
    offsets: np.ndarray,
    red_index: int,
    nir_index: int,
    medians: np.ndarray,
    composite: np.ndarray,
) -> None:
    """Fill `composite` with the best-scoring observation. `medians` has a red and a near-infrared row."""
    observation_count, band_count, pixel_count = stored.shape
    best_scores, best_indices = np.full(pixel_count, -np.inf, np.float32), np.full(pixel_count, -1, np.int32)
    for index in range(observation_count):
        for pixel in range(pixel_count):
            if not clear[index, pixel]:
                continue
            red = (
                np.float32(stored[index, red_index, pixel]) * scales[index, red_index]
                + offsets[index, red_index]
            )
            nir = (
                np.float32(stored[index, nir_index, pixel]) * scales[index, nir_index]
                + offsets[index, nir_index]
            )
            median_nir = medians[1, pixel]
            ndvi = (nir - red) / (nir + red)
            is_plausible = red > MIN_RED and max(SHADOW_NIR_RATIO * median_nir, 0.0) < nir < MAX_NIR
            is_water = median_nir < MAX_WATER_NIR and median_nir < medians[0, pixel] + 0.01
            if is_plausible and (not is_water or (ndvi > MIN_VEGETATION_NDVI and nir > MIN_VEGETATION_NIR)):
                score = ndvi
            else:
                # Below any NDVI. Of two observations equally far from the median, the darker has less haze.
                score = -2 - abs(nir - median_nir) - 0.01 * nir
            if score > best_scores[pixel]:
                best_scores[pixel], best_indices[pixel] = score, index
    for band in range(band_count):
        for pixel in range(pixel_count):
            index = best_indices[pixel]
            if index >= 0:
                value = np.float32(stored[index, band, pixel])
                composite[band, pixel] = value * scales[index, band] + offsets[index, band]
