"""The stimulus of an optical image.

Oil on water is detected in a downsampled overview, and stains on the ground at several resolutions.
A `mean_size` is the square root of an image's cell count.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import ndimage

from ...numerics.gaussian import MaskedGaussianFilter
from .dinov2 import PATCH_SIZE, Dinov2
from .encoding import FRAME_SIZE, encode_image
from .networks import STRIDE, StimulusNetworks
from .optical_inputs import build_optical_inputs, compute_median_colour, to_opponent_colours
from .resampling import resize_planes, resize_valid_pixels, scale_shape
from .stains import compute_stain_log_odds
from .stimulus import MIN_LOG_ODDS, Stimulus, to_probability

_MAX_FRAME_SIZE = 1800  # cells; a larger image is a mosaic, and its downsampling factor stops increasing
# The mean sizes to which one frame is resampled.
_WATER_SIZE, _OVERVIEW_SIZE = 224, 448
_BIN_COUNT = 24  # on each axis of the colour histogram
_NETWORK_WEIGHT = 0.4  # in the log odds; the encoder has the remainder
_WATER_BIAS = -0.7  # compensates for the cells that the PCNN's linking adds
_MIN_WATER_FRACTION = 0.4  # of an image whose scene type is water
_MAX_SLICK_SIZE = 151  # cells of the overview; anything narrower that water surrounds counts as water
_UNINFORMED_LOG_ODDS = -1.0  # of the ground without an encoder, where only samples identify stains
_DRY_PENALTY = 2.5  # log odds of oil on water, for each unit by which those of water are negative


def compute_optical_stimulus(
    rgb_image: np.ndarray,
    networks: StimulusNetworks,
    encoder: Dinov2 | None,
    on_water: bool = True,
    on_ground: bool = True,
) -> Stimulus:
    """Compute the log odds of oil in each cell of an optical image.

    Parameters
    ----------
    rgb_image : (3, rows, columns) array
        Values in [0, 1], with NaN at nodata.
    networks : StimulusNetworks
    encoder : Dinov2 or None
        It detects stains and water, contributes to the log odds of oil on water, and provides the embedding.
        Without it, no stain is detected.
    on_water, on_ground : bool
        The surfaces on which oil is detected. A harbour needs both.
    """
    shape = rgb_image.shape[1:]
    mean_size = math.sqrt(np.prod(shape))
    mosaic_scale = max(1.0, mean_size / _MAX_FRAME_SIZE)
    overview = resize_valid_pixels(
        rgb_image, scale_shape(shape, min(_OVERVIEW_SIZE * mosaic_scale, mean_size))
    )
    oil_log_odds, water_log_odds = resize_planes(
        _predict_water(overview, _WATER_SIZE * mosaic_scale, networks), overview.shape[1:]
    )
    valid, encoded = np.isfinite(overview[0]), None
    if encoder:
        resized = resize_valid_pixels(rgb_image, scale_shape(shape, FRAME_SIZE * mosaic_scale, PATCH_SIZE))
        encoded = encode_image(resized, encoder, networks)
        oil_log_odds += (1 - _NETWORK_WEIGHT) * (
            resize_planes(encoded.oil_on_water, valid.shape) - oil_log_odds
        )
        # The network's view of the entire image counts too, where it is confident.
        water_log_odds = resize_planes(encoded.water, valid.shape) + 2 * np.maximum(water_log_odds - 2, 0)
        is_mainly_water = (water_log_odds[valid] > 0).mean() > _MIN_WATER_FRACTION
        # Thick oil does not resemble water, but it is surrounded by water.
        water_log_odds = ndimage.grey_closing(water_log_odds, _MAX_SLICK_SIZE)
    else:  # the network's second output describes the entire image
        is_mainly_water = water_log_odds[valid].mean() > 2
        water_log_odds = np.zeros_like(water_log_odds)
    oil_log_odds += _DRY_PENALTY * np.minimum(water_log_odds, 0)
    oil_log_odds += _compute_colour_log_ratio(oil_log_odds, overview) + _WATER_BIAS
    log_odds = resize_planes(oil_log_odds, shape) if on_water else np.full(shape, MIN_LOG_ODDS, np.float32)
    is_on_water = on_water and (not on_ground or bool(is_mainly_water))
    if on_ground and encoder and encoded:
        np.maximum(log_odds, compute_stain_log_odds(rgb_image, encoded, encoder, networks), out=log_odds)
    elif not is_on_water:
        log_odds[:] = _UNINFORMED_LOG_ODDS
    log_odds[np.isnan(rgb_image[0])] = MIN_LOG_ODDS
    return Stimulus(
        rgb_image,
        log_odds.astype(np.float16),
        embedding=encoded.embedding if encoded else None,
        is_on_water=is_on_water,
    )


def _predict_water(rgb_image: np.ndarray, mean_size: float, networks: StimulusNetworks) -> np.ndarray:
    """Predict two planes: the log odds of oil on water, and of the image showing mainly water."""
    resized = resize_valid_pixels(rgb_image, scale_shape(rgb_image.shape[1:], mean_size, STRIDE))
    median_colour = compute_median_colour(resized).astype(np.float32)
    return networks.predict_log_odds(
        "water",
        lambda slices: build_optical_inputs(resized[(..., *slices)].astype(np.float32), median_colour),
        resized.shape[1:],
        output_count=2,
    )


def _compute_colour_log_ratio(log_odds: np.ndarray, rgb_image: np.ndarray) -> np.ndarray:
    """Compute the log likelihood ratio of each cell's colour, between this image's oil and its background.

    Adding it aligns a coarse outline with the true edges of the oil.
    """
    valid = np.isfinite(rgb_image[0])
    colours = to_opponent_colours(rgb_image[:, valid])
    if not colours.size:
        return np.zeros_like(log_odds)
    scaled = (colours - np.median(colours, axis=1, keepdims=True)) / (
        colours.std(axis=1, keepdims=True) + 0.01
    )
    histogram_shape = (_BIN_COUNT,) * 3
    bins = np.clip(_BIN_COUNT / 2 + 4 * scaled, 0, _BIN_COUNT - 1).astype(int)
    flat_bins = np.ravel_multi_index(bins, histogram_shape)

    def estimate_density(weights: np.ndarray) -> np.ndarray:
        histogram = np.bincount(flat_bins, weights, _BIN_COUNT**3).reshape(histogram_shape)
        return ndimage.gaussian_filter(histogram, 0.9).ravel()[flat_bins] / weights.sum()

    probabilities = to_probability(log_odds[valid]).clip(1e-4, 1 - 1e-4)
    oil_density, background_density = estimate_density(probabilities), estimate_density(1 - probabilities)
    log_ratio = np.zeros_like(log_odds)
    log_ratio[valid] = np.clip(np.log((oil_density + 1e-9) / (background_density + 1e-9)), -4, 4)
    return MaskedGaussianFilter(valid, 2)(log_ratio)
