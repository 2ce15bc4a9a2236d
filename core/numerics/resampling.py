"""Area-weighted resampling of continuous values."""

from __future__ import annotations

import numpy as np

from .jit import compile_kernel


def compute_box_means(
    values: np.ndarray,
    valid: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    box_size: tuple[float, float],
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the area-weighted mean of the valid pixels in a box around each sample point.

    Parameters
    ----------
    values : (band_count, height, width) float32 array
        NaN is a missing value in that band only.
    valid : (height, width) bool array
    columns, rows : 2-D float arrays
        Coordinates of the sample points; the centre of the first pixel is (0.5, 0.5).
    box_size : (float, float)
        Width and height of the box in pixels. A 1 × 1 box gives bilinear interpolation.

    Returns
    -------
    means : (band_count, *columns.shape) float32 array
    means_valid : bool array with the shape of `columns`
        True where the pixel that contains the point is valid, so that masks neither grow nor shrink.
    """
    means = np.zeros((len(values), *columns.shape), np.float32)
    means_valid = np.zeros(columns.shape, bool)
    _fill_box_means(
        values,
        valid,
        columns,
        rows,
        half_width=box_size[0] / 2,
        half_height=box_size[1] / 2,
        means=means,
        means_valid=means_valid,
    )
    return means, means_valid


@compile_kernel
def _fill_box_means(
    values: np.ndarray,
    valid: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    half_width: float,
    half_height: float,
    means: np.ndarray,
    means_valid: np.ndarray,
) -> None:
    band_count, height, width = values.shape
    for row in range(columns.shape[0]):
        for column in range(columns.shape[1]):
            x, y = columns[row, column], rows[row, column]
            if not (0 <= x < width and 0 <= y < height and valid[int(y), int(x)]):
                continue
            means_valid[row, column] = True
            left, right = max(x - half_width, 0.0), min(x + half_width, width)
            top, bottom = max(y - half_height, 0.0), min(y + half_height, height)
            for band in range(band_count):
                # Summing differences from the centre value reproduces a constant region exactly.
                centre, total, area = np.float64(values[band, int(y), int(x)]), 0.0, 0.0
                for source_row in range(int(top), int(np.ceil(bottom))):
                    overlap_height = min(bottom, source_row + 1.0) - max(top, source_row)
                    for source_column in range(int(left), int(np.ceil(right))):
                        value = values[band, source_row, source_column]
                        if valid[source_row, source_column] and value == value:  # not NaN
                            overlap_width = min(right, source_column + 1.0) - max(left, source_column)
                            weight = overlap_height * overlap_width
                            total += weight * (value - centre)
                            area += weight
                means[band, row, column] = centre + total / area
