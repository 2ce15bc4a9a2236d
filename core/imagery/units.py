"""Inferring the scale and offset that convert stored values to reflectance."""

from __future__ import annotations

import numpy as np

from ..base.errors import TerraSiftError
from ..base.feedback import Feedback
from ..i18n import tr
from .products.descriptions import (
    LANDSAT_LEVEL_2,
    LANDSAT_OLI,
    LANDSAT_TM,
    PRODUCTS,
    SENTINEL_2,
    SENTINEL_2_OFFSET,
    SENTINEL_2_PRODUCT,
    find_baseline_offset,
)
from .scene import SURFACE, SceneMetadata


def infer_reflectance_scaling(
    name: str,
    metadata: SceneMetadata,
    pixels: np.ndarray,
    scale: float | None,
    offset: float | None,
    feedback: Feedback,
) -> tuple[float, float]:
    """Return the scale and offset such that reflectance = value × scale + offset.

    Parameters
    ----------
    name : str
        Identifies the raster in messages.
    pixels : (band_count, pixel_count) array
        A sample of valid pixels from the full extent of the raster.
    scale, offset : float or None
        The user's values. None is inferred from `metadata` and `pixels`.

    Raises
    ------
    TerraSiftError
        If the scaled values are not plausible reflectance, or Sentinel-2's offset is ambiguous.
    """
    if metadata.is_reflectance:
        return 1.0, 0.0
    is_sentinel_2 = metadata.sensor == SENTINEL_2 or scale == SENTINEL_2_PRODUCT.scale
    percentiles = np.percentile(pixels, [5, 50, 95])
    if scale is None:
        scale = _infer_scale(metadata, percentiles[1])
    if np.isclose(scale, LANDSAT_LEVEL_2.scale, rtol=0.01, atol=0):
        offset = LANDSAT_LEVEL_2.offset if offset is None else offset
    elif metadata.offset is not None:
        offset = metadata.offset
    elif metadata.sensor in (None, SENTINEL_2) and offset in (None, SENTINEL_2_OFFSET):
        offset = _infer_sentinel_2_offset(
            name,
            metadata,
            pixels * scale,
            requested_offset=offset,
            is_sentinel_2=is_sentinel_2,
            feedback=feedback,
        )
    offset = offset or 0.0
    low, median, high = percentiles * scale + offset
    if low < -0.1 or median > 1 or not 0.005 < high < 2:
        raise TerraSiftError(
            tr(
                "{name} is not reflectance from 0 to 1 (its median is {median:.4g}); use Prepare scene "
                "(terrasift:preparescene) on the download, or give its SCALE and OFFSET.",
                name=name,
                median=median,
            )
        )
    if (scale, offset) != (1, 0):
        feedback.note(
            tr(
                "Reflectance in {name} is its value × {scale:g} + {offset:g}.",
                name=name,
                scale=scale,
                offset=offset,
            )
        )
    return scale, offset


def is_too_dark_for_offset(scaled_pixels: np.ndarray) -> bool:
    """Return whether any band of (band_count, pixel_count) values is well below the 0.1 of Sentinel-2's offset."""
    minima, dark_values = np.percentile(scaled_pixels, [0.1, 2], axis=1)
    return bool(minima.min() < 0.06 or dark_values.min() < 0.09)


def _infer_scale(metadata: SceneMetadata, median: float) -> float:
    """Return the sensor's scale if `median` is in the range of its stored integers, and otherwise 1."""
    for product in PRODUCTS:
        if metadata.sensor and product.sensor == metadata.sensor and 100 < median < 12_000:
            return product.scale
    if metadata.sensor in (LANDSAT_TM, LANDSAT_OLI) and metadata.level == SURFACE and 7000 < median < 44_000:
        return LANDSAT_LEVEL_2.scale
    return 1.0


def _infer_sentinel_2_offset(
    name: str,
    metadata: SceneMetadata,
    scaled_pixels: np.ndarray,
    *,
    requested_offset: float | None,
    is_sentinel_2: bool,
    feedback: Feedback,
) -> float:
    """Return the offset that remains to be applied."""
    if is_too_dark_for_offset(scaled_pixels):
        if requested_offset:
            feedback.warn(
                tr(
                    "OFFSET is not applied to {name}: it has values below 0.1, so the Sentinel-2 offset has "
                    "already been removed.",
                    name=name,
                )
            )
        return 0.0
    tag_offsets = [
        metadata.tags[key] for key in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET") if key in metadata.tags
    ]
    if requested_offset or tag_offsets:
        return requested_offset or float(tag_offsets[0]) * SENTINEL_2_PRODUCT.scale
    if (baseline_offset := find_baseline_offset(name)) is not None:
        return baseline_offset
    # No real scene has a minimum reflectance near 0.1 in every band from blue to infrared.
    if len(scaled_pixels) > 1 and (np.percentile(scaled_pixels, 0.1, axis=1) < 0.13).all():
        feedback.warn(
            tr(
                "Every band of {name} has a minimum near 0.1, so it includes the Sentinel-2 offset, which is "
                "subtracted. Set OFFSET=0 to leave the values unchanged.",
                name=name,
            )
        )
        return SENTINEL_2_OFFSET
    if is_sentinel_2 and np.median(scaled_pixels) < 1:
        raise TerraSiftError(
            tr(
                "Cannot determine whether {name} includes the Sentinel-2 offset; set OFFSET to -0.1 for ESA "
                "products since 2022, or to 0 for older products, Earth Engine's harmonised collections and "
                "other sensors.",
                name=name,
            )
        )
    return 0.0
