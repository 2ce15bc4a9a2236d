"""PSNR and FSIM between an image and its reconstruction, in which each class has its mean colour."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..imagery.class_map import ClassMap
from ..imagery.scene import Scene
from ..metrics.fsim import LUMA_WEIGHTS, compute_downsampling_factor, compute_fsim
from ..pipeline.opening import make_no_valid_pixel_error
from ..pipeline.run import Run

_MAX_FSIM_PIXELS = 1_000_000  # after downsampling; only a very elongated image approaches this


@dataclass(frozen=True)
class Fidelity:
    """`psnr` is in dB, and is None if the reconstruction is exact. `fsim` is None if the image is constant."""

    psnr: float | None = None
    fsim: float | None = None


def measure_fidelity(class_map: ClassMap, image: Scene, run: Run) -> Fidelity:
    """Compare an image with its reconstruction from a class map, on the pixels that are valid in both.

    The peak value is 255 for an 8-bit image, and otherwise the range of the image's values.
    """
    class_map, windows = class_map.align_to_grid(image.grid), image.plan_tiling().windows
    averaging, comparing = run.select_executor(class_map.reader, image.reader).split(2)
    class_sums: dict[int, np.ndarray] = {}
    minimum, maximum = math.inf, -math.inf
    for tile_sums, tile_minimum, tile_maximum in averaging.map(
        partial(_sum_classes, class_map, image), windows
    ):
        minimum, maximum = min(minimum, tile_minimum), max(maximum, tile_maximum)
        class_sums.update({code: class_sums.get(code, 0) + sums for code, sums in tile_sums.items()})
    if not class_sums:
        raise make_no_valid_pixel_error(image.name)
    black_level, peak = (0, 255) if image.reader.storage.is_8_bit else (minimum, maximum - minimum or 1)
    class_means = {code: sums[1:] / sums[0] for code, sums in class_sums.items()}

    height, width = image.grid.height, image.grid.width
    min_factor = math.ceil(math.sqrt(height * width / _MAX_FSIM_PIXELS))
    factor = max(compute_downsampling_factor(height, width), min_factor)
    block_sums, squared_error = np.zeros((3, -(-height // factor), -(-width // factor))), 0.0
    task = partial(_compare_tile, class_map, image, class_means=class_means, factor=factor)
    for window, (tile_error, tile_blocks) in zip(windows, comparing.map(task, windows)):
        top, left = window.row_off // factor, window.col_off // factor
        block_sums[:, top : top + tile_blocks.shape[1], left : left + tile_blocks.shape[2]] += tile_blocks
        squared_error += tile_error

    mean_squared_error = squared_error / sum(sums[0] for sums in class_sums.values()) / len(image.band_names)
    psnr = 10 * math.log10(peak**2 / mean_squared_error) if mean_squared_error else None
    complete_blocks = block_sums[:, : max(1, height // factor), : max(1, width // factor)]
    pixel_counts, grey_sums = complete_blocks[0], complete_blocks[1:]
    original, reconstructed = (
        (grey_sums - black_level * pixel_counts) / np.maximum(pixel_counts, 1) * 255 / peak
    )
    return Fidelity(psnr, compute_fsim(original, reconstructed))


def _sum_classes(
    class_map: ClassMap, image: Scene, window: Window
) -> tuple[dict[int, np.ndarray], float, float]:
    """Return [pixel count, *band sums] by class code, and the minimum and maximum value of a tile."""
    pixels, tile = image.read(window), class_map.read(window)
    valid = pixels.valid & tile.valid
    class_indices, values = tile.indices[valid], pixels.values[:, valid]
    rows = np.array([np.bincount(class_indices, band, len(tile.codes)) for band in (None, *values)]).T
    class_sums = {code: row for code, row in zip(tile.codes, rows) if row[0]}
    return class_sums, float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))


def _compare_tile(
    class_map: ClassMap, image: Scene, window: Window, *, class_means: dict[int, np.ndarray], factor: int
) -> tuple[float, np.ndarray]:
    """Return a tile's squared error, and block sums of its validity and its original and reconstructed grey."""
    pixels, tile = image.read(window), class_map.read(window)
    valid, band_count = pixels.valid & tile.valid, len(pixels.values)
    black = np.zeros(band_count)
    palette = np.array([*(class_means.get(code, black) for code in tile.codes), black]).T
    band_weights = LUMA_WEIGHTS if band_count == 3 else [1 / band_count] * band_count
    grey_pair, squared_error = np.zeros((2, *valid.shape)), 0.0
    for band, band_means, weight in zip(pixels.values, palette, band_weights):
        band_pair = np.array([band, band_means[tile.indices]]) * valid
        grey_pair += weight * band_pair
        squared_error += float(((band_pair[0] - band_pair[1]) ** 2).sum())

    # Blocks are aligned to the image, so the first and the last of a tile may be partial.
    block_sums = np.array([valid, *grey_pair])
    for axis, offset in ((1, window.row_off), (2, window.col_off)):
        starts = np.union1d([0], np.arange(-offset % factor, block_sums.shape[axis], factor)).astype(int)
        block_sums = np.add.reduceat(block_sums, starts, axis=axis)
    return squared_error, block_sums
