"""Sampling blocks from the full extent of a raster, to infer its nodata, flags and units.

The sample does not depend on the area of interest, the tile size or the thread count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..raster.alignment import MaskedValues
from ..raster.tiling import Tiling
from ..raster.window_sampling import sample_windows
from .reader import Reader

# Applies a task to each window and yields the results in order, like the built-in `map`.
TileMapper = Callable[[Callable[[Window], object], list[Window]], Iterable]

TARGET_PIXEL_COUNT = 2_000_000  # a smaller raster is read entirely
MAX_VALUE_COUNT = 24_000_000  # pixels × bands
MAX_REMOTE_FRACTION = 0.02  # of the pixels of a remote raster
MAX_BLOCK_COUNT = 2000  # limits the search for valid data
MAX_CONSTANT_BLOCK_COUNT = 4


def sample_blocks(reader: Reader, map_tiles: TileMapper) -> list[MaskedValues]:
    """Read evenly distributed blocks until the non-constant ones contain enough pixels.

    Blocks with no valid pixel are dropped, and at most MAX_CONSTANT_BLOCK_COUNT constant ones are retained.
    """
    grid = reader.grid
    target_count = min(TARGET_PIXEL_COUNT, MAX_VALUE_COUNT // len(reader.band_names))
    if grid.width * grid.height <= target_count:
        return [reader.read(grid.window)]
    if reader.storage.is_remote:
        target_count = min(target_count, int(MAX_REMOTE_FRACTION * grid.width * grid.height))
    elif reader.storage.block_size > 256:  # at most a quarter of each decoded block is used
        target_count //= 2
    tiling = Tiling(grid, 4096, 16) if reader.storage.is_striped else Tiling(grid, 256, 256)
    samples = sample_windows(
        partial(_read_block, reader),
        _select_windows(tiling),
        map_tiles,
        measure=lambda sample: sample[1],
        target=target_count,
    )
    blocks: list[MaskedValues] = []
    constant_block_count = 0
    for (values, valid), pixel_count in samples:
        if valid.any():
            constant_block_count += not pixel_count
            if pixel_count or constant_block_count <= MAX_CONSTANT_BLOCK_COUNT:
                blocks.append((values, valid))
    return blocks


def collect_valid_pixels(blocks: Sequence[MaskedValues], max_count: int = 200_000) -> np.ndarray:
    """Return the valid pixels of `blocks`, subsampled with a constant odd stride.

    Parameters
    ----------
    max_count : int
        Approximate size of the subsample; the stride is the valid pixel count divided by it.

    Returns
    -------
    (band_count, pixel_count) array
        Its shape is (0, 0) if there are no blocks.
    """
    stride = sum(int(valid.sum()) for _, valid in blocks) // max_count | 1
    samples = [
        values.reshape(len(values), -1).take(np.flatnonzero(valid)[::stride], axis=1)
        for values, valid in blocks
    ]
    return np.hstack(samples) if samples else np.empty((0, 0))


def _select_windows(tiling: Tiling) -> list[Window]:
    """Select up to MAX_BLOCK_COUNT evenly spaced tiles."""
    column_count, row_count = -(-tiling.grid.width // tiling.width), -(-tiling.grid.height // tiling.height)
    tile_count = row_count * column_count
    indices = np.linspace(0, tile_count - 1, min(tile_count, MAX_BLOCK_COUNT)).astype(np.int64)
    return [tiling.get_window(*divmod(index, column_count)) for index in indices.tolist()]


def _read_block(reader: Reader, window: Window) -> tuple[MaskedValues, int]:
    """Read a block, and return it with its pixel count, which is 0 if it is constant or has no valid pixel."""
    values, valid = reader.read(window)
    return (values, valid), 0 if _is_constant(values, valid) else valid.size


def _is_constant(values: np.ndarray, valid: np.ndarray) -> bool:
    """Determine whether all valid pixels of a block are equal."""
    row, column = np.unravel_index(valid.argmax(), valid.shape)
    first_pixel = values[:, row, column]
    return not any(((band != value) & valid).any() for band, value in zip(values, first_pixel))
