"""The stimulus of a SAR scene."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...numerics.gaussian import MaskedGaussianFilter
from ...numerics.slices import PlaneSlices, expand_slices, iter_block_slices
from .networks import StimulusNetworks
from .resampling import compute_block_means, resize_planes
from .sar_inputs import build_sar_inputs, estimate_sea_statistics
from .stimulus import MIN_LOG_ODDS, Stimulus

_SEA_WINDOW_SIZE = 512  # cells; the sea's backscatter level is estimated in windows of this size
_NEIGHBOURHOOD_SIGMA = 14  # blocks of 8 cells
_OUTLINE_BIAS, _VERDICT_BIAS = -0.7, -0.3
# A region is land if more than this many of its half-resolution cells exceed these log odds.
_MIN_LAND_CELLS, _MIN_LAND_LOG_ODDS = 600, 2.0


def compute_sar_stimulus(amplitude: np.ndarray, networks: StimulusNetworks) -> Stimulus:
    """Compute the log odds of a dark patch in each cell, and on a coarser grid those that the patch is oil.

    Dark patches are outlined at full and half resolution, and classified at half and quarter resolution.

    Parameters
    ----------
    amplitude : (1, rows, columns) array
        SAR amplitude at any scale, with NaN at nodata.
    networks : StimulusNetworks
    """
    shape, half_amplitude = amplitude.shape[1:], downsample_by_two(amplitude)
    outline_networks = replace(networks, feedback=networks.feedback.with_progress_range(0, 0.7))
    verdict_networks = replace(networks, feedback=networks.feedback.with_progress_range(0.7, 1))

    build_half_inputs = _make_input_builder(half_amplitude, _SEA_WINDOW_SIZE // 2)
    sea_amplitude = amplitude[0]
    half_log_odds, land_log_odds = networks.predict_log_odds(
        "radar_outline", build_half_inputs, half_amplitude.shape, output_count=2
    )
    is_land = _detect_land(land_log_odds, np.isfinite(half_amplitude))
    if is_land.any():  # its brightness has biased the sea's level, so mask it and repeat
        half_amplitude[is_land] = np.nan
        sea_amplitude = np.where(
            is_land.repeat(2, axis=0).repeat(2, axis=1)[: shape[0], : shape[1]], np.nan, sea_amplitude
        )
        build_half_inputs = _make_input_builder(half_amplitude, _SEA_WINDOW_SIZE // 2)
        half_log_odds = networks.predict_log_odds("radar_outline", build_half_inputs, half_amplitude.shape)[0]
    half_log_odds = half_log_odds.astype(np.float32)

    build_full_inputs = _make_input_builder(sea_amplitude, _SEA_WINDOW_SIZE)
    log_odds = outline_networks.predict_log_odds("radar_outline", build_full_inputs, shape)[0]
    upsampled_shape = 2 * len(half_log_odds), 2 * half_log_odds.shape[1]
    for block in iter_block_slices(shape, 2048):
        fine, coarse = log_odds[block], resize_planes(half_log_odds, upsampled_shape, block)
        log_odds[block] = np.where(
            np.isfinite(sea_amplitude[block]), 0.6 * fine + 0.4 * coarse + _OUTLINE_BIAS, MIN_LOG_ODDS
        )

    quarter_amplitude = downsample_by_two(half_amplitude[None])
    half_verdict = verdict_networks.predict_log_odds("radar_verdict", build_half_inputs, half_amplitude.shape)
    quarter_verdict = verdict_networks.predict_log_odds(
        "radar_verdict",
        _make_input_builder(quarter_amplitude, _SEA_WINDOW_SIZE // 4),
        quarter_amplitude.shape,
    )
    fine, coarse = compute_block_means(half_verdict, 4)[0], compute_block_means(quarter_verdict, 2)[0]
    # A thin trail fades at quarter resolution, so that resolution may lower the log odds only slightly.
    verdict_log_odds = fine + 0.6 * np.maximum(coarse - fine, -1.5)
    dark_fraction = compute_block_means(np.greater(half_log_odds, 0)[None].astype(np.float32), 4)[0]
    return Stimulus(amplitude, log_odds, _build_verdict_field(verdict_log_odds, dark_fraction))


def downsample_by_two(amplitude: np.ndarray) -> np.ndarray:
    """Average a (1, rows, columns) array over blocks of 2 × 2, and return it as one plane."""
    strips = np.split(amplitude, range(512, amplitude.shape[1], 512), axis=1)
    return np.vstack([compute_block_means(strip, 2)[0] for strip in strips])


def _detect_land(log_odds: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Detect the regions of unmasked land that are large enough to bias the sea's level."""
    labels, label_count = ndimage.label((log_odds > 0) & valid)
    confident_counts = np.bincount(labels[log_odds > _MIN_LAND_LOG_ODDS], minlength=label_count + 1)
    is_land = confident_counts > _MIN_LAND_CELLS
    is_land[0] = False
    return ndimage.maximum_filter(is_land[labels], 3)


def _build_verdict_field(log_odds: np.ndarray, dark_fraction: np.ndarray) -> np.ndarray:
    """Build two planes: the log odds of oil, adjusted towards those of neighbouring patches, and their weight.

    The weight is on patch edges, which distinguish oil from a low-wind area. Neighbours count because a
    streak among natural films is probably one of them.
    """
    is_edge = (ndimage.maximum_filter(dark_fraction, 3) > 0) * (ndimage.minimum_filter(dark_fraction, 3) < 1)
    weights = is_edge + np.float32(1e-3)
    neighbourhood_mean = MaskedGaussianFilter(weights, _NEIGHBOURHOOD_SIGMA)(log_odds)
    return np.array([log_odds + np.clip((neighbourhood_mean - log_odds) / 2, -1, 1) + _VERDICT_BIAS, weights])


def _make_input_builder(amplitude: np.ndarray, window_size: int) -> Callable[[PlaneSlices], np.ndarray]:
    """Estimate the sea's statistics, and return a function that builds the network inputs of any block."""
    row_gains = _estimate_row_gains(amplitude, window_size)
    column_gains = _estimate_row_gains(amplitude.T, window_size)

    def detrend_block(slices: PlaneSlices) -> np.ndarray:
        return amplitude[slices].astype(np.float32) / row_gains[slices[0], None] / column_gains[slices[1]]

    sea_field = _estimate_sea_field(detrend_block, amplitude.shape, window_size)
    return lambda slices: build_sar_inputs(
        detrend_block(slices), *resize_planes(sea_field, amplitude.shape, slices)
    )


def _estimate_row_gains(amplitude: np.ndarray, window_size: int) -> np.ndarray:
    """Estimate each row's gain from the median slope of log amplitude, which is robust to slick edges.

    An image no taller than `window_size` is too small for this, and gets gains of 1.
    """
    slope, block_size = 0.0, max(4, len(amplitude) // 64)
    if len(amplitude) > window_size:
        sample = amplitude[:, :: max(1, amplitude.shape[1] // 600)]
        log_means = np.log(compute_block_means(sample[None], block_size)[0] + 1e-6)
        differences = log_means[2:] - log_means[:-2]
        slope = float(np.nanmedian(differences)) / (2 * block_size) if np.isfinite(differences).any() else 0
    return np.exp(slope * (np.arange(len(amplitude), dtype=np.float32) - len(amplitude) / 2))


def _estimate_sea_field(
    read_amplitude: Callable[[PlaneSlices], np.ndarray], shape: tuple[int, ...], window_size: int
) -> np.ndarray:
    """Estimate the sea's level and speckle in overlapping windows, to follow the wind and the range trend."""
    counts = [1 if size <= 1.5 * window_size else round(2 * size / window_size) for size in shape]
    row_edges, column_edges = (
        np.linspace(0, size, count + 1).astype(int) for size, count in zip(shape, counts)
    )
    field = np.empty((2, *counts), np.float32)
    for row, column in np.ndindex(*counts):
        block = (
            slice(row_edges[row], row_edges[row + 1]),
            slice(column_edges[column], column_edges[column + 1]),
        )
        window = expand_slices(block, window_size // 4, shape)[0]
        field[:, row, column] = estimate_sea_statistics(read_amplitude(window))
    is_missing = np.isnan(field[0])
    if is_missing.all():
        return np.ones_like(field)
    nearest_indices = ndimage.distance_transform_edt(is_missing, return_distances=False, return_indices=True)
    field = field[(..., *nearest_indices)]
    # A closing restores the level where a slick fills entire windows, and preserves a linear trend.
    field[0] = ndimage.grey_closing(np.pad(field[0], 3, "edge"), 5)[3:-3, 3:-3]
    return field
