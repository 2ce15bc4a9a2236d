"""Tests of a dark patch against its surroundings: even shadows in optical images, and edges and bays in SAR."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ...numerics.gaussian import MaskedGaussianFilter
from ...numerics.slices import PlaneSlices, expand_slices

_INNER_RADIUS, _OUTER_RADIUS = 3, 15  # cells; the surroundings lie between these distances from a patch
_MIN_CELL_COUNT = 30  # in the interior of a patch, and in its surroundings

# These limits compare a patch with its sunlit surroundings, as natural logarithms of ratios.
_MIN_BLUE_SHIFT = 0.15  # blue over red
_MAX_GREEN_SHIFT = 0.06  # green over the mean of red and blue, in absolute value
_MIN_BRIGHTNESS = -1.6
_MIN_TEXTURE, _MAX_TEXTURE = -0.3, 0.5
_MAX_HALO_DARKENING = 0.05
_TEXTURE_SIGMAS = 0.8, 1.6, 3.2  # cells; finer detail is mostly sensor noise

MIN_WIDE_PATCH_CELLS = 5000
_MIN_EDGE_SHARPNESS = (
    0.7  # the fraction of a patch's contrast that lies within `_INNER_RADIUS` of its outline
)

_MIN_BAY_CELLS = 400
_MIN_LAND_ROUGHNESS_RATIO = 2.5  # around real slicks, the sea is rarely even 1.3 times as rough as the oil
_MIN_ROUGHNESS = 0.005  # a smoother patch has been clipped to black, and carries no information


class _PatchContext(NamedTuple):
    """A labelled patch and its neighbourhood. The masks cover `slices`; the last two have only valid cells."""

    label: int
    slices: PlaneSlices
    mask: np.ndarray
    interior: np.ndarray
    surroundings: np.ndarray


def detect_shadows(rgb_image: np.ndarray, is_dark: np.ndarray) -> np.ndarray:
    """Return the mask of the patches of `is_dark` that are shadows, dilated to include their penumbra."""
    is_shadow = np.zeros(is_dark.shape, bool)
    labels, label_count = ndimage.label(is_dark, np.ones((3, 3)))
    for patch in _iter_patch_contexts(labels, np.ones(label_count + 1, bool), rgb_image[0]):
        if _is_shadow(rgb_image[(..., *patch.slices)], patch):
            dilated = ndimage.maximum_filter(patch.mask, 2 * _INNER_RADIUS + 1)
            is_shadow[patch.slices] |= dilated & (patch.mask | ~is_dark[patch.slices])
    return is_shadow


def detect_sharp_edges(amplitude: np.ndarray, labels: np.ndarray, is_candidate: np.ndarray) -> list[int]:
    """Return the labels of the dark patches whose edge is a step. That of a low-wind area is gradual.

    The parameters are those of `detect_bays`.
    """
    sharp_labels, filter_size = [], 2 * _INNER_RADIUS + 1
    for patch in _iter_patch_contexts(labels, is_candidate, amplitude):
        values = amplitude[patch.slices]
        valid = np.isfinite(values)
        inner_ring = patch.mask & ~patch.interior
        outer_ring = ndimage.maximum_filter(patch.mask, filter_size) & ~patch.mask & valid
        if inner_ring.any() and outer_ring.any():
            inner, outer, interior, surroundings = (
                values[mask].mean(dtype=float)
                for mask in (inner_ring, outer_ring, patch.interior, patch.surroundings)
            )
            if outer - inner > _MIN_EDGE_SHARPNESS * (surroundings - interior) > 0:
                sharp_labels.append(patch.label)
    return sharp_labels


def detect_bays(amplitude: np.ndarray, labels: np.ndarray, is_candidate: np.ndarray) -> list[int]:
    """Return the labels of the dark patches that are water surrounded by unmasked land.

    Speckle is multiplicative, so the sea and the oil on it have about the same relative roughness. Land is
    much rougher.

    Parameters
    ----------
    amplitude, labels : (rows, columns) array
    is_candidate : (label_count + 1,) bool array
        The labels to test.
    """
    bay_labels = []
    for patch in _iter_patch_contexts(labels, is_candidate, amplitude):
        if patch.interior.sum() >= _MIN_BAY_CELLS:
            inner_roughness = _measure_roughness(amplitude[patch.slices], patch.interior)
            outer_roughness = _measure_roughness(amplitude[patch.slices], patch.surroundings)
            if (
                inner_roughness > _MIN_ROUGHNESS
                and outer_roughness > _MIN_LAND_ROUGHNESS_RATIO * inner_roughness
            ):
                bay_labels.append(patch.label)
    return bay_labels


def _iter_patch_contexts(
    labels: np.ndarray, is_candidate: np.ndarray, plane: np.ndarray
) -> Iterator[_PatchContext]:
    """Yield each candidate that has enough cells with finite `plane` in its interior and its surroundings."""
    filter_size = 2 * _INNER_RADIUS + 1
    for label, bounding_box in enumerate(ndimage.find_objects(labels), 1):
        if not is_candidate[label] or min(labels[bounding_box].shape) < filter_size:
            continue
        slices = expand_slices(bounding_box, _OUTER_RADIUS, labels.shape)[0]
        mask, valid = labels[slices] == label, np.isfinite(plane[slices])
        interior = ndimage.minimum_filter(mask, filter_size) & valid
        surroundings = ndimage.maximum_filter(mask, 2 * _OUTER_RADIUS + 1) & valid
        surroundings &= ~ndimage.maximum_filter(labels[slices] > 0, filter_size)
        if min(interior.sum(), surroundings.sum()) >= _MIN_CELL_COUNT:
            yield _PatchContext(
                label=label, slices=slices, mask=mask, interior=interior, surroundings=surroundings
            )


def _is_shadow(rgb_image: np.ndarray, patch: _PatchContext) -> bool:
    """Test whether a patch has the colour, edge and texture of a shadow.

    Skylight is bluer than sunlight, and preserves the surface's texture. Oil hides the texture, or has a halo
    of soot. A stain can be blue-black too, so a shadow must pass every test.
    """
    log_rgb = np.log(np.nan_to_num(rgb_image, nan=1).astype(np.float32) + 0.01)
    brightness = log_rgb.mean(axis=0)
    threshold = (
        np.median(brightness[patch.interior]) + np.percentile(brightness[patch.surroundings], 75)
    ) / 2
    sunlit = patch.surroundings & ~ndimage.maximum_filter(brightness < threshold, 5)
    inner_ring = sunlit & ndimage.maximum_filter(patch.mask, 11)
    outer_ring = sunlit & ~ndimage.maximum_filter(patch.mask, 21)
    if sunlit.sum() < _MIN_CELL_COUNT or not (inner_ring.any() and outer_ring.any()):
        return False
    red, green, blue = np.median(log_rgb[:, patch.interior], axis=1) - np.median(log_rgb[:, sunlit], axis=1)
    if (
        blue - red < _MIN_BLUE_SHIFT
        or abs(green - (red + blue) / 2) > _MAX_GREEN_SHIFT
        or green < _MIN_BRIGHTNESS
        or np.median(brightness[outer_ring]) - np.median(brightness[inner_ring]) > _MAX_HALO_DARKENING
    ):
        return False
    texture = np.log(_measure_texture(brightness, patch.interior) / _measure_texture(brightness, sunlit))
    return bool(texture.min() > _MIN_TEXTURE and texture.max() < _MAX_TEXTURE)


def _measure_texture(brightness: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Measure the mean absolute difference of Gaussians in `mask`, for consecutive `_TEXTURE_SIGMAS`."""
    smoothed = [MaskedGaussianFilter(mask, sigma)(brightness)[mask] for sigma in _TEXTURE_SIGMAS]
    return np.abs(np.diff(smoothed, axis=0)).mean(axis=1) + 1e-4


def _measure_roughness(amplitude: np.ndarray, mask: np.ndarray) -> float:
    """Measure the median relative difference at a lag of two cells, as adjacent speckle can be correlated."""
    differences = []
    for plane, plane_mask in ((amplitude, mask), (amplitude.T, mask.T)):
        is_pair = plane_mask[2:] & plane_mask[:-2]
        first, second = plane[2:][is_pair].astype(np.float32), plane[:-2][is_pair].astype(np.float32)
        differences.append(np.abs(first - second) / (first + second + 1e-3))
    all_differences = np.concatenate(differences)
    return float(np.median(all_differences)) if all_differences.size else 0
