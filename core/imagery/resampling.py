"""Resampling continuous values to another grid, by interpolation or by averaging overviews."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..numerics.resampling import compute_box_means
from ..raster.alignment import MAX_READ_PIXELS, Alignment, MaskedValues
from ..raster.grid import Grid
from ..raster.tiling import expand_window, intersect_windows
from .reader import Reader
from .views import ReaderView, regrid_reader

MAX_PROJECTED_WIDTH_DEGREES = 30  # the outline of a wider raster is unreliable in a local projection
_POINTS_PER_EDGE = 33


@dataclass(frozen=True, eq=False, repr=False)
class _ResampledReader(ReaderView):
    """`box_size` is the (width, height) of one of this reader's pixels, in source pixels."""

    alignment: Alignment
    box_size: tuple[float, float]

    def read(self, window: Window) -> MaskedValues:
        return self._sample_source(*np.broadcast_arrays(*self.alignment.compute_source_centres(window)))

    def _sample_source(self, columns: np.ndarray, rows: np.ndarray) -> MaskedValues:
        """Average the source around pixel coordinates, bisecting them until each read is small enough."""
        grid, band_count = self.source.grid, len(self.band_names)
        is_inside = (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)
        if not is_inside.any():
            return np.zeros((band_count, *is_inside.shape), np.float32), is_inside
        (left, right), (top, bottom) = (
            (int(axis.min()), int(axis.max()) + 1) for axis in (columns[is_inside], rows[is_inside])
        )
        halo = math.ceil(max(self.box_size) / 2)
        window = expand_window(Window(left, top, right - left, bottom - top), halo)
        window = intersect_windows(window, grid.window) or grid.window
        if window.width * window.height * max(band_count, 6) > 4 * MAX_READ_PIXELS and is_inside.size > 1:
            axis = int(np.argmax(is_inside.shape))
            halves = zip(np.array_split(columns, 2, axis), np.array_split(rows, 2, axis))
            values, valid = zip(*(self._sample_source(*half) for half in halves))
            return np.concatenate(values, axis + 1), np.concatenate(valid, axis)
        source_values, source_valid = self.source.read(window)
        return compute_box_means(
            np.ascontiguousarray(source_values, np.float32),
            np.ascontiguousarray(source_valid),
            columns=columns - window.col_off,
            rows=rows - window.row_off,
            box_size=self.box_size,
        )


def resample_reader(reader: Reader, grid: Grid) -> Reader:
    """Return the reader on another grid, interpolated bilinearly or averaged by area.

    Values are unchanged if the pixels of the two grids coincide.
    """
    if (factor := min(_measure_box_size(reader, grid))) >= 1.99:
        reader = reader.to_overview(factor)
    alignment = Alignment.from_grids(reader.grid, grid, reader.name)
    if alignment.offset is not None:
        return regrid_reader(reader, grid)
    return _ResampledReader(
        name=reader.name,
        grid=grid,
        band_names=reader.band_names,
        storage=replace(reader.storage, is_8_bit=False),
        source=reader,
        alignment=alignment,
        box_size=_measure_box_size(reader, grid),
    )


def compute_outline(source: Grid, target: Grid, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return points on the boundary of `source`, as columns and rows of `target`.

    `name` identifies the raster in error messages.
    """
    ramp = np.linspace(0, 1, _POINTS_PER_EDGE)
    fractions = np.concatenate([ramp, np.ones(_POINTS_PER_EDGE), ramp[::-1], np.zeros(_POINTS_PER_EDGE)])
    return Alignment.from_grids(target, source, name).to_source_pixels(
        fractions * source.width, np.roll(fractions, _POINTS_PER_EDGE) * source.height
    )


def compute_footprint(reader: Reader, grid: Grid) -> Window | None:
    """Return the window of `grid` in which the reader can have data, or None if they do not overlap."""
    source = reader.grid
    columns, rows = compute_outline(source, grid, reader.name)
    is_too_wide = (
        source.is_geographic
        and source.transform
        and abs(source.transform.a) * source.width > MAX_PROJECTED_WIDTH_DEGREES
    )
    if is_too_wide or not np.isfinite(columns + rows).all():
        return grid.window
    return intersect_windows(compute_bounding_window(columns, rows), grid.window)


def compute_bounding_window(columns: np.ndarray, rows: np.ndarray) -> Window:
    """Return the smallest non-empty window around pixel coordinates, to within 0.001 pixel, ignoring NaN."""
    left, top = (math.floor(np.nanmin(axis) + 1e-3) for axis in (columns, rows))
    right, bottom = (math.ceil(np.nanmax(axis) - 1e-3) for axis in (columns, rows))
    return Window(left, top, max(right - left, 1), max(bottom - top, 1))


def _measure_box_size(reader: Reader, grid: Grid) -> tuple[float, float]:
    """Measure a pixel of `grid` in the reader's pixels, at the centre of their overlap; at least 1 × 1."""
    footprint = compute_footprint(reader, grid) or grid.window
    column, row = footprint.col_off + footprint.width / 2, footprint.row_off + footprint.height / 2
    coordinates = Alignment.from_grids(reader.grid, grid, reader.name).to_source_pixels(
        column + np.array([0, 1, 0, -1, 0]), row + np.array([0, 0, 1, 0, -1])
    )
    # One of two opposite steps can cross the seam of a global raster.
    width, height = (
        float(np.nan_to_num(np.hypot(*np.fmin(*np.abs(axis[1:] - axis[0]).reshape(2, 2)))))
        for axis in coordinates
    )
    return max(1.0, width), max(1.0, height)
