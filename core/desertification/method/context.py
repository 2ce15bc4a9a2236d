"""Context features: the mean colour and the texture around each pixel, at three scales.

They are computed on cells of 4 × 4 pixels and interpolated, which is much faster than filtering at full
resolution. Cells are aligned to the raster grid, so a pixel's features do not depend on the window.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.gaussian import compute_gaussian_radius, convolve_gaussian
from ...numerics.jit import compile_kernel

# These constants are part of the model file format.
CELL_SIZE = 4  # pixels
SCALES = (0.6, 2.0, 6.0)  # Gaussian sigmas, in cells
TRUNCATE = 2  # the filter radius, in sigmas
MAX_COMPONENTS = 3
TEXTURE_FLOOR = 0.02  # added before the logarithm; in standard deviations of the first component

# The filter radius plus three cells: for interpolation, for a partial cell, and for the texture's neighbours.
HALO = CELL_SIZE * (compute_gaussian_radius(SCALES[-1], TRUNCATE) + 3)


@dataclass(frozen=True)
class ContextExtractor:
    """Computes context features from the principal components of the bands.

    Attributes
    ----------
    projection : (component_count, band_count + 1) float32 array
        An affine map from bands to principal components, with the bias in the last column.
    """

    projection: np.ndarray

    @classmethod
    def fit(cls, scene_pixels: np.ndarray) -> ContextExtractor:
        """Fit unit-variance principal components to a (band_count, pixel_count) sample of a scene."""
        mean = scene_pixels.mean(axis=1, dtype=float)
        standard_deviation = scene_pixels.std(axis=1, dtype=float)
        scale = np.divide(1, standard_deviation, out=np.zeros(len(mean)), where=standard_deviation > 0)
        standardised = (scene_pixels - mean[:, None]) * scale[:, None]
        variances, axes = np.linalg.eigh(standardised @ standardised.T / standardised.shape[1])
        weights = (axes / np.sqrt(variances.clip(1e-4))).T[::-1][:MAX_COMPONENTS] * scale
        return cls(np.column_stack([weights, -weights @ mean]).astype(np.float32))

    @property
    def feature_count(self) -> int:
        """For each scale, the mean of each component and one texture feature."""
        return len(SCALES) * (len(self.projection) + 1)

    def with_band_scaling(self, gains: np.ndarray, offsets: np.ndarray) -> ContextExtractor:
        """Return an extractor that first maps each band to `gains * band + offsets`."""
        weights, bias = self.projection[:, :-1], self.projection[:, -1]
        projection = np.column_stack([weights * gains, bias + weights @ offsets])
        return ContextExtractor(projection.astype(np.float32))

    def compute_cells(self, values: np.ndarray, valid: np.ndarray, top: int, left: int) -> ContextCells:
        """Compute the features of every complete cell of an array.

        Parameters
        ----------
        values : (band_count, height, width) float32 array
        valid : (height, width) bool array
        top, left : int
            The row and column of the array's first pixel in the raster grid.
        """
        row_offset, column_offset = -top % CELL_SIZE, -left % CELL_SIZE
        shape = (valid.shape[0] - row_offset) // CELL_SIZE, (valid.shape[1] - column_offset) // CELL_SIZE
        sums = np.empty((len(self.projection) + 2, *shape), np.float32)
        _sum_cells(
            values=np.ascontiguousarray(values),
            valid=np.ascontiguousarray(valid),
            projection=self.projection,
            row_offset=row_offset,
            column_offset=column_offset,
            sums=sums,
        )
        features: list[np.ndarray] = []
        for sigma in SCALES:
            *components, texture, weight = (convolve_gaussian(plane, sigma, TRUNCATE) for plane in sums)
            weight = np.maximum(weight, np.float32(1e-6))
            features.extend(component / weight for component in components)
            features.append(np.log(texture / weight + np.float32(TEXTURE_FLOOR)))
        return ContextCells(np.array(features), row_offset, column_offset)


@dataclass(frozen=True)
class ContextCells:
    """Context features by cell. The offsets locate the first cell in the pixel array, in pixels."""

    features: np.ndarray
    row_offset: int
    column_offset: int

    def interpolate_into(self, out: np.ndarray, row: int, column: int) -> None:
        """Interpolate the features bilinearly to pixel resolution.

        Parameters
        ----------
        out : (feature_count, height, width) float32 array
            The destination. The region that it covers must be at least HALO pixels inside the pixel array.
        row, column : int
            The position of `out` in the pixel array.
        """
        _interpolate_cells(self.features, row - self.row_offset, column - self.column_offset, out)


@compile_kernel
def _sum_cells(
    values: np.ndarray,
    valid: np.ndarray,
    projection: np.ndarray,
    row_offset: int,
    column_offset: int,
    sums: np.ndarray,
) -> None:
    """Sum over each cell's valid pixels: each component, the texture, and the pixel count.

    The texture is the first component's absolute difference from its left and upper neighbours.
    """
    component_count, width = len(projection), sums.shape[2] * CELL_SIZE
    column_sums = np.zeros((component_count + 2, width), np.float32)
    # Rows 0 and 1 alternate between the current and previous image row. Column 0 is padding.
    lines = np.zeros((3, width + 1), np.float32)
    weights = np.zeros((2, width + 1), np.float32)
    for row in range(sums.shape[1] * CELL_SIZE):
        valid_row = valid[row_offset + row, column_offset:]
        weight, weight_above = weights[row % 2], weights[1 - row % 2]
        for i in range(width):
            weight[i + 1] = valid_row[i]
        for component in range(component_count):
            line = lines[2 if component else row % 2][1:]
            bias, total = projection[component, -1], column_sums[component]
            for i in range(width):
                line[i] = bias
            for band in range(len(values)):
                factor, source = projection[component, band], values[band, row_offset + row, column_offset:]
                for i in range(width):
                    line[i] += factor * source[i]
            for i in range(width):
                total[i] += line[i] * weight[i + 1]
        current, above, texture, count = lines[row % 2], lines[1 - row % 2], column_sums[-2], column_sums[-1]
        for i in range(width):
            value = current[i + 1]
            gradient = abs(value - current[i]) * weight[i] + abs(value - above[i + 1]) * weight_above[i + 1]
            texture[i] += gradient * weight[i + 1]
        for i in range(width):
            count[i] += weight[i + 1]
        if row % CELL_SIZE == CELL_SIZE - 1:
            for plane in range(len(sums)):
                total, target = column_sums[plane], sums[plane, row // CELL_SIZE]
                for cell in range(len(target)):
                    i = CELL_SIZE * cell
                    target[cell] = total[i] + total[i + 1] + total[i + 2] + total[i + 3]
                for i in range(width):
                    total[i] = 0


@compile_kernel
def _interpolate_cells(cells: np.ndarray, top: int, left: int, out: np.ndarray) -> None:
    """Interpolate between rows of cells, then along each row. A cell's centre is at its pixel 1.5."""
    height, width = out.shape[1:]
    first_cell, skipped_pixels = (left - 2) // CELL_SIZE, (left - 2) % CELL_SIZE
    cell_count = (skipped_pixels + width + CELL_SIZE - 1) // CELL_SIZE
    cell_line, pixel_line = np.empty(cell_count + 1, np.float32), np.empty(cell_count * CELL_SIZE, np.float32)
    source = pixel_line[skipped_pixels:]
    for feature in range(len(cells)):
        for row in range(height):
            cell_row = (top + row - 2) // CELL_SIZE
            fraction = np.float32(((top + row - 2) % CELL_SIZE + 0.5) / CELL_SIZE)
            above, below = cells[feature, cell_row, first_cell:], cells[feature, cell_row + 1, first_cell:]
            for cell in range(cell_count + 1):
                cell_line[cell] = above[cell] + fraction * (below[cell] - above[cell])
            for cell in range(cell_count):
                start, slope = cell_line[cell], cell_line[cell + 1] - cell_line[cell]
                for step in range(CELL_SIZE):
                    pixel_line[CELL_SIZE * cell + step] = start + np.float32((step + 0.5) / CELL_SIZE) * slope
            target = out[feature, row]
            for i in range(width):
                target[i] = source[i]
