"""Uniform random samples of a scene's valid pixels, independent of the tile size and the thread count."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..imagery.scene import Scene
from ..raster.tiling import Tiling
from ..raster.window_sampling import make_window_rng, sample_windows
from .opening import make_no_valid_pixel_error
from .run import Run

MAX_SCANNED_PIXELS = (
    12_000_000  # of a larger scene, blocks are read until they contain this many valid pixels
)
MAX_SINGLE_READ_VALUES = 10_000_000
MAX_SAMPLE_VALUES = 4_000_000


class _KeyedSample(NamedTuple):
    pairs: np.ndarray  # (2, bands, pixels): each pixel and its right neighbour
    keys: np.ndarray  # each pixel's random key in [0, 1], ascending


def sample_scene(scene: Scene, count: int, seed: int, run: Run) -> np.ndarray:
    """Return up to `count` random valid pixels, as float32 (bands, pixels) in random order.

    For a scene with many bands, `count` is limited to MAX_SAMPLE_VALUES values, but not below 20,000 pixels.
    """
    return sample_pairs(scene, count, seed, run)[0]


def sample_pairs(scene: Scene, count: int, seed: int, run: Run) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels of `sample_scene`, and the right neighbour of each (itself if that is not valid).

    This is bottom-k sampling: each valid pixel has a uniform random key, and the lowest keys are selected.
    """
    count = min(count, max(20_000, MAX_SAMPLE_VALUES // len(scene.band_names)))
    windows = list(filter(scene.can_contain_data, _list_blocks(scene)))
    window_quota = count
    if len(windows) > 16:
        max_window_pixels = max(window.width * window.height for window in windows)
        window_quota = min(count, max(8192, 3 * count * max_window_pixels // MAX_SCANNED_PIXELS))
    window_samples = sample_windows(
        partial(_sample_window, scene, window_quota, seed),
        windows,
        run.select_executor(scene.reader).map,
        measure=lambda result: result[1],
        target=MAX_SCANNED_PIXELS,
    )
    candidates: list[_KeyedSample] = []
    max_key, total_valid_count = 1.0, 0
    for sample, valid_count in window_samples:
        if len(sample.keys) < valid_count:  # this window has pixels with higher keys that were not returned
            max_key = min(max_key, sample.keys[-1])
        candidates.append(sample)
        if sum(len(candidate.keys) for candidate in candidates) > 4 * count:
            candidates = [_select_lowest_keys(candidates, max_key, count)]
        total_valid_count += valid_count
    if not total_valid_count:
        raise make_no_valid_pixel_error(scene)
    pixels, neighbours = _select_lowest_keys(candidates, max_key, count).pairs
    return pixels, neighbours


def _list_blocks(scene: Scene) -> list[Window]:
    """List the windows to sample from. They depend only on the scene."""
    pixel_count = scene.grid.width * scene.grid.height
    if pixel_count * len(scene.band_names) <= MAX_SINGLE_READ_VALUES:
        return [scene.grid.window]  # so padding the scene with nodata does not change the sample
    tiling = scene.plan_tiling()
    if pixel_count <= MAX_SCANNED_PIXELS:
        return tiling.windows
    if tiling.width > tiling.height:  # the file is stored in strips
        return Tiling(scene.grid, tiling.width, 16, region=scene.region).windows
    size = tiling.width if scene.reader.storage.block_size > 512 else min(512, tiling.width)
    return Tiling(scene.grid, size, size, region=scene.region).windows


def _sample_window(scene: Scene, quota: int, seed: int, window: Window) -> tuple[_KeyedSample, int]:
    """Return the `quota` pixels of a window that have the lowest keys, and its number of valid pixels."""
    block = scene.read(window)
    valid = block.valid.ravel()
    valid_indices = np.flatnonzero(valid)
    valid_count = len(valid_indices)
    rng = make_window_rng(seed, window)
    indices = valid_indices[rng.choice(valid_count, min(valid_count, quota), replace=False)]
    # Normalised sums of exponential spacings are the lowest order statistics of `valid_count` uniform draws.
    spacing_sums = rng.standard_exponential(len(indices)).cumsum()
    keys = spacing_sums / (spacing_sums[-1:] + rng.standard_gamma(valid_count - len(indices) + 1))
    neighbours = indices + ((indices + 1) % window.width > 0)
    neighbours = np.where(valid[neighbours], neighbours, indices)
    pairs = np.array([block.columns.take(indices, axis=1), block.columns.take(neighbours, axis=1)])
    return _KeyedSample(pairs, keys), valid_count


def _select_lowest_keys(samples: list[_KeyedSample], max_key: float, count: int) -> _KeyedSample:
    """Merge samples, and keep the `count` lowest keys that do not exceed `max_key`."""
    keys = np.concatenate([sample.keys for sample in samples])
    eligible = np.flatnonzero(keys <= max_key)
    order = eligible[np.argsort(keys[eligible])[:count]]
    pairs = np.concatenate([sample.pairs for sample in samples], axis=2)
    return _KeyedSample(pairs.take(order, axis=2), keys[order])
