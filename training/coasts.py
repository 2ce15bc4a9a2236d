"""Simulated land in a SAR image."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .random_fields import FieldSampler


def add_land(
    sampler: FieldSampler, amplitude: np.ndarray, level: float, speckle: float
) -> tuple[np.ndarray, np.ndarray]:
    """Add a shore, a bay or islands, brighter and much rougher than the sea.

    `level` and `speckle` are the sea's statistics. Returns the amplitude and the land mask, both float32.
    """
    elevation = sampler.choose((0, 1, 1)) * sampler.sample_ramp()
    elevation = elevation + sampler.sample_uniform(0.02, 0.5) * sampler.sample_field(14, 48)
    elevation += elevation.std() * sampler.sample_uniform(0, 0.2) * sampler.sample_field(1.5, 6)
    is_land = elevation > np.quantile(elevation[::4, ::4], sampler.sample_uniform(0.03, 0.95))
    texture = sum(
        sampler.sample_uniform(0.1, 1) * sampler.sample_field(*scales)
        for scales in ((0.5, 1.5), (1.2, 4), (3, 14))
    )
    if sampler.sample_bernoulli(0.25):  # agricultural parcels
        parcel_size = int(sampler.sample_log_uniform(5, 16))
        parcels = sampler.rng.standard_normal((sampler.size // parcel_size + 1,) * 2, np.float32)
        upsampled = np.kron(parcels, np.ones((parcel_size, parcel_size), np.float32))
        texture += 1.5 * upsampled[: sampler.size, : sampler.size]
    if sampler.sample_bernoulli(0.35):  # slopes that face the radar
        texture += ndimage.sobel(np.abs(sampler.sample_field(2, 9)), axis=sampler.choose((0, 1)))
    if sampler.sample_bernoulli(0.4):  # towns
        texture += 4 * np.clip(sampler.sample_field(0.4, 1) + sampler.sample_field(6, 30) - 2, 0, 1)
    relative_speckle = min(speckle / level, 0.35)
    roughness = max(sampler.sample_log_uniform(0.13, 0.6), 0.8 * relative_speckle)
    land_amplitude = (
        level * sampler.sample_log_uniform(1.3, 6) * np.exp(roughness * texture / np.std(texture))
    )
    land_amplitude *= np.abs(1 + relative_speckle * sampler.sample_field(0.3, 0.7))
    if sampler.sample_bernoulli(0.25):  # saturated, as in an 8-bit image
        land_amplitude = np.minimum(land_amplitude, level * sampler.sample_uniform(1.6, 4))
    amplitude = np.where(is_land & np.isfinite(amplitude), land_amplitude, amplitude)
    return amplitude.astype(np.float32), is_land.astype(np.float32)
