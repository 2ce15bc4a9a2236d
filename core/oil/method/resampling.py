"""Resampling of planes: arrays of shape (..., rows, columns), with NaN at nodata."""

from __future__ import annotations

from functools import reduce

import numpy as np
from PIL import Image

from ...numerics.slices import PlaneSlices

_BILINEAR = 2  # Pillow's name for this constant differs between releases


def resize_planes(
    planes: np.ndarray, shape: tuple[int, ...], slices: PlaneSlices | None = None
) -> np.ndarray:
    """Resize planes bilinearly, with antialiasing when they are downsampled.

    Parameters
    ----------
    planes : (..., rows, columns) array
    shape : tuple of int
        The row and column counts of the result.
    slices : tuple of slice, optional
        The only rows and columns of the result to compute.

    Returns
    -------
    float32 array
    """
    rows, columns = slices or (slice(0, shape[0]), slice(0, shape[1]))
    row_scale, column_scale = planes.shape[-2] / shape[0], planes.shape[-1] / shape[1]
    size = columns.stop - columns.start, rows.stop - rows.start
    box = np.minimum(
        [
            columns.start * column_scale,
            rows.start * row_scale,
            columns.stop * column_scale,
            rows.stop * row_scale,
        ],
        2 * planes.shape[:-3:-1],  # (width, height, width, height)
    )
    stack = np.ascontiguousarray(planes, np.float32).reshape(-1, *planes.shape[-2:])
    resized = np.array(
        [np.asarray(Image.fromarray(plane).resize(size, _BILINEAR, tuple(box.tolist()))) for plane in stack]
    )
    return resized.reshape(*planes.shape[:-2], *size[::-1])


def resize_valid_pixels(planes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resize (bands, rows, columns) planes from their valid pixels only.

    A pixel of the result is NaN unless valid pixels have more than 30 % of its weight.
    """
    valid = np.isfinite(planes).all(axis=0)
    if valid.all():
        return resize_planes(planes, shape)
    coverage = resize_planes(valid, shape)
    sums = np.array([resize_planes(np.nan_to_num(plane), shape) for plane in planes])
    return sums / np.where(coverage > 0.3, coverage, np.nan)


def compute_block_means(planes: np.ndarray, block_size: int) -> np.ndarray:
    """Compute the mean of the valid pixels in each square block, counted from the top left.

    `planes` is (bands, rows, columns), and its first band determines validity. An empty block is NaN.
    """
    if block_size == 1:
        return planes.astype(np.float32)
    padding = [(0, 0), *((0, -size % block_size) for size in planes.shape[1:])]
    valid = np.isfinite(planes[:1])
    padded = np.pad(np.concatenate([np.where(valid, planes, 0), valid], dtype=np.float32), padding)
    row_sums = reduce(np.add, (padded[:, row::block_size] for row in range(block_size)))
    sums = reduce(np.add, (row_sums[:, :, column::block_size] for column in range(block_size)))
    return sums[:-1] / np.where(sums[-1] > 0, sums[-1], np.nan)


def scale_shape(shape: tuple[int, ...], mean_size: float, multiple: int = 1) -> tuple[int, int]:
    """Scale a shape to about `mean_size` squared pixels, rounding each size to a positive `multiple`."""
    row_count, column_count = (
        max(1, round(size * mean_size / np.sqrt(np.prod(shape)) / multiple)) * multiple for size in shape
    )
    return row_count, column_count
