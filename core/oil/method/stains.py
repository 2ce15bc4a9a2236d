"""The log odds of oil stains on the ground.

The encoder decides which dark patches are oil, on a grid of 14 pixels. The image's own colours then decide where
each one ends.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ...numerics.gaussian import MaskedGaussianFilter
from ...numerics.slices import PlaneSlices, expand_slices
from .dinov2 import PATCH_SIZE, Dinov2
from .encoding import FRAME_SIZE, EncodedImage, find_canonical_orientation
from .lookalikes import detect_shadows
from .networks import StimulusNetworks, apply_dihedral_transform, invert_dihedral_transform
from .optical_inputs import to_opponent_colours
from .resampling import resize_planes, resize_valid_pixels, scale_shape

_BACKGROUND_LOG_ODDS = -6.0  # the highest sensitivity does not raise this to a seed
_STAIN_BIAS = 1.3  # the regularised head is underconfident: simulated pools peak at log odds of 0 to 2
_DETAIL_BIAS = -1.0  # a window has less context, and is selected for its dark spots
_SHADOW_LOG_ODDS = -1.5  # the highest sensitivities, or a sample, can still map a shadow as oil
_MIN_ZOOM, _MAX_ZOOM = 1.3, 3.0  # of the detail windows, relative to the overview
_WINDOW_SIZE, _WINDOWS_PER_FRAME = 16 * PATCH_SIZE, 6
_MIN_CANDIDATE_DARKNESS = 0.3  # the fraction by which a small candidate is darker than its surroundings
_MIN_REGION_LOG_ODDS = -0.7
_MAX_RELATIVE_BRIGHTNESS = 0.85  # of a stain, against its surroundings
_COLOUR_SLOPE = 12.0  # the log odds at the stain's colour; they are the negative at that of its surroundings


def compute_stain_log_odds(
    rgb_image: np.ndarray, overview: EncodedImage, encoder: Dinov2, networks: StimulusNetworks
) -> np.ndarray:
    """Compute the log odds of a stain in each cell of `rgb_image`, of which `overview` is the coarse encoding."""
    shape = rgb_image.shape[1:]
    log_odds = resize_planes(overview.stain, shape)
    patch_cells = math.sqrt(np.prod(shape) / overview.stain.size)
    zoom = min(patch_cells / PATCH_SIZE, _MAX_ZOOM)
    if zoom >= _MIN_ZOOM:
        detail_size = math.sqrt(overview.stain.size) * PATCH_SIZE * zoom
        detail_image = resize_valid_pixels(rgb_image, scale_shape(shape, detail_size, PATCH_SIZE))
        detail_log_odds = _predict_details(detail_image, overview, encoder, networks)
        np.maximum(log_odds, resize_planes(detail_log_odds + _DETAIL_BIAS, shape), out=log_odds)
    log_odds += _STAIN_BIAS
    log_odds = align_to_colours(log_odds, rgb_image, margin=max(3, round(patch_cells / 2)))
    return np.minimum(
        log_odds, _SHADOW_LOG_ODDS, out=log_odds, where=detect_shadows(rgb_image, log_odds > -1)
    )


def _predict_details(
    rgb_image: np.ndarray, overview: EncodedImage, encoder: Dinov2, networks: StimulusNetworks
) -> np.ndarray:
    """Predict the log odds of each patch in windows around the best candidates that are too small for `overview`."""
    orientation = find_canonical_orientation(rgb_image)
    rgb_image = apply_dihedral_transform(rgb_image, orientation)
    darkness = _measure_spot_darkness(rgb_image)
    stain, water = (
        resize_planes(apply_dihedral_transform(plane, orientation), darkness.shape)
        for plane in (overview.stain, overview.water)
    )
    is_candidate = (darkness > _MIN_CANDIDATE_DARKNESS) & (water < 0)
    frame_count = overview.stain.size / (FRAME_SIZE / PATCH_SIZE) ** 2
    log_odds = np.full(darkness.shape, 2 * _BACKGROUND_LOG_ODDS, np.float32)
    priorities = np.where(is_candidate, stain + 4 * darkness, -np.inf)
    for window in select_windows(
        priorities, _WINDOW_SIZE // PATCH_SIZE, round(_WINDOWS_PER_FRAME * frame_count)
    ):
        rows, columns = (slice(span.start * PATCH_SIZE, span.stop * PATCH_SIZE) for span in window)
        features = encoder.extract_features(rgb_image[:, rows, columns], networks.feedback.check_cancelled)
        log_odds[window] = np.maximum(log_odds[window], networks.run("ground_head", features)[0])
    return invert_dihedral_transform(log_odds, orientation)


def _measure_spot_darkness(rgb_image: np.ndarray) -> np.ndarray:
    """Measure the relative depth of the darkest spot in each patch, by a black top-hat transform."""
    brightness = ndimage.uniform_filter(np.nan_to_num(rgb_image.mean(axis=0), nan=1), 3) + 0.02
    darkness = 1 - brightness / ndimage.grey_closing(brightness, 3 * PATCH_SIZE + 1)
    return darkness.reshape(-1, PATCH_SIZE, darkness.shape[1] // PATCH_SIZE, PATCH_SIZE).max(axis=(1, 3))


def select_windows(priorities: np.ndarray, size: int, max_count: int) -> Iterator[PlaneSlices]:
    """Yield up to `max_count` square windows, each around the highest finite priority that is not yet covered."""
    remaining = priorities.copy()
    for _ in range(max_count):
        centre = np.unravel_index(remaining.argmax(), remaining.shape)
        if np.isneginf(remaining[centre]):
            return
        starts = [
            max(0, min(int(index) - size // 2, length - size))
            for index, length in zip(centre, remaining.shape)
        ]
        window = slice(starts[0], starts[0] + size), slice(starts[1], starts[1] + size)
        remaining[window] = -np.inf
        yield window


def align_to_colours(coarse_log_odds: np.ndarray, rgb_image: np.ndarray, margin: int) -> np.ndarray:
    """Restrict each region of high `coarse_log_odds` to the cells that have the colour of its stain.

    Such a cell gets the region's maximum, lowered slightly where its own log odds are negative, so that the
    PCNN can link it to a seed. A stain can extend `margin` cells beyond its region.
    """
    log_odds = np.minimum(coarse_log_odds, np.float32(_BACKGROUND_LOG_ODDS))
    labels, _ = ndimage.label(coarse_log_odds > _MIN_REGION_LOG_ODDS, np.ones((3, 3)))
    for label, bounding_box in enumerate(ndimage.find_objects(labels), 1):
        slices = expand_slices(bounding_box, 2 * margin, labels.shape)[0]
        image, coarse = rgb_image[(..., *slices)].astype(np.float32), coarse_log_odds[slices]
        valid = np.isfinite(image[0])
        region = (labels[slices] == label) & valid
        surroundings = ndimage.maximum_filter(region, 4 * margin + 1) & (labels[slices] == 0) & valid
        if not (region.any() and surroundings.any()):
            continue
        smooth = MaskedGaussianFilter(valid, 0.7)
        colours = np.array([smooth(plane) for plane in to_opponent_colours(np.nan_to_num(image))])
        peak = coarse[region].max()
        similarity = _compare_colours(colours, region & (coarse >= min(peak - 1, peak / 2)), surroundings)
        aligned = np.minimum(peak + np.clip(coarse, _MIN_REGION_LOG_ODDS, 0), _COLOUR_SLOPE * similarity)
        extent = ndimage.maximum_filter(region, 2 * margin + 1) & valid
        np.maximum(log_odds[slices], aligned, out=log_odds[slices], where=extent)
    return log_odds


def _compare_colours(colours: np.ndarray, core: np.ndarray, surroundings: np.ndarray) -> np.ndarray:
    """Return each cell's similarity, from -1 at the colour of `surroundings` to 1 at that of the stain in `core`."""
    background = np.median(colours[:, surroundings], axis=1)
    core_colours = colours[:, core]
    is_stain = core_colours[0] <= (background[0] + np.percentile(core_colours[0], 2)) / 2
    if not is_stain.any():
        return np.full(core.shape, -1, np.float32)
    # The darkest cells are not typical of a stain, so refine the threshold once.
    is_stain = core_colours[0] <= (background[0] + np.median(core_colours[0, is_stain])) / 2
    stain = np.median(core_colours[:, is_stain], axis=1)
    if stain[0] >= _MAX_RELATIVE_BRIGHTNESS * background[0]:
        return np.full(core.shape, -1, np.float32)
    background_distances, stain_distances = (
        np.linalg.norm(colours - colour[:, None, None], axis=0) for colour in (background, stain)
    )
    return (background_distances - stain_distances) / np.linalg.norm(stain - background)
