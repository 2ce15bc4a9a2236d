"""Reading a scene's context features, at training samples and at random pixels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from rasterio.windows import Window

from ...imagery.scene import PixelBlock, Scene
from ...pipeline.labelled_samples import LabelledPixels
from ...pipeline.run import Run
from ...raster.tiling import Tiling, crop_halo, expand_window
from ...raster.window_sampling import make_window_rng, sample_windows
from ..method.context import HALO, ContextCells, ContextExtractor

READ_BLOCK_SIZE = 512  # pixels; training samples in one block are read together
RANDOM_BLOCK_SIZE = 256  # pixels
RANDOM_BLOCK_COUNT = 32
RANDOM_SAMPLE_SIZE = 12_000


def remove_area_of_interest(scene: Scene) -> Scene:
    """Return the scene that context is read from: it extends beyond AREA, but EXCLUDE still applies."""
    return replace(scene, area=None)


def compute_context_cells(context: ContextExtractor, pixels: PixelBlock) -> ContextCells:
    """Compute the context features of a block, on cells aligned to the raster grid."""
    return context.compute_cells(pixels.values, pixels.valid, pixels.window.row_off, pixels.window.col_off)


def compute_sample_context(
    scene: Scene, context: ContextExtractor, samples: LabelledPixels, run: Run
) -> np.ndarray:
    """Compute the context features of training samples, shaped (feature_count, sample_count)."""
    block_ids = samples.rows.astype(np.int64) // READ_BLOCK_SIZE << 32 | samples.columns // READ_BLOCK_SIZE
    order = np.argsort(block_ids, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(block_ids[order])) + 1)
    coordinates = [(samples.rows[group], samples.columns[group]) for group in groups]
    task = partial(_read_point_features, scene, context)
    features = np.empty((context.feature_count, len(samples)), np.float32)
    features[:, order] = np.hstack(list(run.select_executor(scene.reader).map(task, coordinates)))
    return features


def sample_with_context(scene: Scene, context: ContextExtractor, seed: int, run: Run) -> np.ndarray:
    """Sample random pixels from evenly distributed blocks, as (band_count + feature_count, pixel_count)."""
    tiling = Tiling.plan(scene.grid, tile_size=RANDOM_BLOCK_SIZE)
    windows = [window for window in tiling.windows if scene.can_contain_data(window)]
    pixels_per_block = RANDOM_SAMPLE_SIZE // min(len(windows), RANDOM_BLOCK_COUNT)
    block_samples = sample_windows(
        partial(_sample_block, scene, context, pixels_per_block, seed),
        windows,
        run.select_executor(scene.reader).map,
        measure=lambda pixels: pixels.size > 0,
        target=RANDOM_BLOCK_COUNT,
    )
    return np.hstack([pixels for pixels in block_samples if pixels.size])


def _read_window_features(
    scene: Scene, context: ContextExtractor, window: Window
) -> tuple[PixelBlock, np.ndarray]:
    """Return a window's pixels, including the halo, and its context features, excluding it."""
    pixels = remove_area_of_interest(scene).read(expand_window(window, HALO))
    features = np.empty((context.feature_count, window.height, window.width), np.float32)
    compute_context_cells(context, pixels).interpolate_into(features, HALO, HALO)
    return pixels, features


def _read_point_features(
    scene: Scene, context: ContextExtractor, coordinates: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    rows, columns = coordinates
    top, left = int(rows.min()), int(columns.min())
    window = Window(left, top, int(columns.max()) - left + 1, int(rows.max()) - top + 1)
    return _read_window_features(scene, context, window)[1][:, rows - top, columns - left]


def _sample_block(
    scene: Scene, context: ContextExtractor, max_count: int, seed: int, window: Window
) -> np.ndarray:
    pixels, features = _read_window_features(scene, context, window)
    valid = crop_halo(pixels.valid, HALO)
    flat_indices = np.flatnonzero(valid & scene.area.rasterise(window) if scene.area else valid)
    rng = make_window_rng(seed, window)
    sampled_indices = rng.choice(flat_indices, min(max_count, len(flat_indices)), replace=False)
    rows, columns = np.divmod(sampled_indices, window.width)
    return np.vstack([pixels.values[:, rows + HALO, columns + HALO], features[:, rows, columns]])
