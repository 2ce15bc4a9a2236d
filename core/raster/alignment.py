"""Reading a raster on another grid by nearest-neighbour resampling, which preserves its values."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from .grid import Coordinates, Grid, apply_transform, transform_coordinates
from .shapes import wrap_longitudes
from .tiling import intersect_windows, pad_to_window

MaskedValues = tuple[np.ndarray, np.ndarray]  # values (bands, rows, columns) and validity (rows, columns)

NODE_STEP = 16  # between CRSs, every 16th pixel is transformed exactly and the others are interpolated
MAX_CURVATURE = 0.1  # source pixels; the largest second difference of nodes that allows interpolation
MAX_READ_PIXELS = 4_000_000


@dataclass(frozen=True)
class Alignment:
    """The mapping from the pixels of a target grid to those of a source grid.

    `affine` converts target pixel coordinates to source pixel coordinates. It is None if the mapping is not
    affine.
    """

    source: Grid
    target: Grid
    affine: Affine | None

    @classmethod
    def from_grids(cls, source: Grid, target: Grid, name: str) -> Alignment:
        """Return the alignment of two grids. `name` identifies the source raster in an error.

        Grids of the same size are matched pixel by pixel if either is not georeferenced.
        """
        is_same_size = (source.width, source.height) == (target.width, target.height)
        if source == target or (is_same_size and not (source.is_georeferenced and target.is_georeferenced)):
            return cls(source, target, Affine.identity())
        if source.transform and target.transform and source.has_same_crs(target.crs):
            if _needs_longitude_wrap(source, target):
                return cls(source, target, None)
            return cls(source, target, compose_transforms(~source.transform, target.transform))
        if source.crs and target.crs:
            return cls(source, target, None)
        raise TerraSiftError(
            tr(
                "{name} differs in size from the other raster, and one has no CRS; georeference both.",
                name=name,
            )
        )

    @property
    def is_identity(self) -> bool:
        """Whether each target pixel maps to the source pixel at the same row and column."""
        return self.affine is not None and self.affine.almost_equals(Affine.identity(), 1e-9)

    @cached_property
    def offset(self) -> tuple[int, int] | None:
        """The source (column, row) of the first target pixel, if the mapping is an integer translation."""
        if self.affine is None:
            return None
        a, b, c, d, e, f = self.affine[:6]
        drift = max(abs(a - 1), abs(b), abs(d), abs(e - 1)) * max(self.target.width, self.target.height)
        return (round(c), round(f)) if max(drift, abs(c - round(c)), abs(f - round(f))) < 1e-3 else None

    def read(self, window: Window, read_source: Callable[[Window], MaskedValues]) -> MaskedValues:
        """Read a window of the target grid. `read_source` is called only with windows inside the source."""
        if self.offset is not None:
            column_offset, row_offset = self.offset
            shifted = Window(
                window.col_off + column_offset, window.row_off + row_offset, window.width, window.height
            )
            if clipped := intersect_windows(shifted, self.source.window):
                values, valid = read_source(clipped)
                return pad_to_window(values, clipped, shifted), pad_to_window(valid, clipped, shifted, False)
        columns, rows = (
            np.floor(np.nan_to_num(axis, nan=-1) + 1e-7) for axis in self.compute_source_centres(window)
        )
        return self._gather(columns, rows, read_source)

    def compute_source_centres(self, window: Window) -> Coordinates:
        """Return the source (columns, rows) of a target window's pixel centres; both broadcast to its shape."""
        columns = np.arange(window.col_off, window.col_off + window.width)
        rows = np.arange(window.row_off, window.row_off + window.height)
        if self.affine is None:
            return self._interpolate_centres(columns, rows)
        a, b, c, d, e, f = self.affine[:6]
        xs, ys = columns[None, :] + 0.5, rows[:, None] + 0.5
        # Zero terms are skipped, so that the results stay one-dimensional when there is no rotation.
        return a * xs + (b * ys if b else 0) + c, (d * xs if d else 0) + e * ys + f

    def to_source_pixels(self, columns: np.ndarray, rows: np.ndarray) -> Coordinates:
        """Convert target pixel coordinates to source pixel coordinates exactly."""
        if self.affine is not None:
            return apply_transform(self.affine, columns, rows)
        xs, ys = transform_coordinates(self.target.crs, self.source.crs, *self.target.to_map(columns, rows))
        if self.source.is_geographic:
            xs = wrap_longitudes(xs, self.source)
        return self.source.to_pixels(xs, ys)

    def _interpolate_centres(self, columns: np.ndarray, rows: np.ndarray) -> Coordinates:
        """Transform a lattice of nodes exactly, and interpolate bilinearly between them."""
        node_columns, column_remainders = np.divmod(columns, NODE_STEP)
        node_rows, row_remainders = np.divmod(rows, NODE_STEP)
        # At least three nodes on each axis, so that the curvature reveals the seam of a global raster.
        lattice = np.meshgrid(
            np.arange(node_columns[0], node_columns[-1] + 3), np.arange(node_rows[0], node_rows[-1] + 3)
        )
        nodes = np.array(self.to_source_pixels(*(NODE_STEP * axis + 0.5 for axis in lattice)))
        curvature = max(np.abs(np.diff(nodes, 2, axis)).max(initial=0) for axis in (1, 2))
        if not np.isfinite(nodes).all() or curvature > MAX_CURVATURE:
            # The pixels are coarse, or the window is at the edge of a projection's domain.
            return self.to_source_pixels(*np.meshgrid(columns + 0.5, rows + 0.5))
        left, top = node_columns - node_columns[0], node_rows - node_rows[0]
        x_fractions, y_fractions = column_remainders / NODE_STEP, row_remainders[:, None] / NODE_STEP
        lines = nodes[:, :, left] + x_fractions * np.diff(nodes, axis=2)[:, :, left]
        centres = lines[:, top] + y_fractions * np.diff(lines, axis=1)[:, top]
        return centres[0], centres[1]

    def _gather(
        self, columns: np.ndarray, rows: np.ndarray, read_source: Callable[[Window], MaskedValues]
    ) -> MaskedValues:
        """Read the source pixels at integer coordinates. Those outside the source are invalid."""
        is_column_inside = (columns >= 0) & (columns < self.source.width)
        is_row_inside = (rows >= 0) & (rows < self.source.height)
        is_inside = is_column_inside & is_row_inside
        bounds = Window(0, 0, 1, 1)
        if is_inside.any():
            left, right = int(columns[is_column_inside].min()), int(columns[is_column_inside].max())
            top, bottom = int(rows[is_row_inside].min()), int(rows[is_row_inside].max())
            bounds = Window(left, top, right - left + 1, bottom - top + 1)
        if bounds.width * bounds.height > MAX_READ_PIXELS:  # the source is much finer than the target
            axis = int(np.argmax(is_inside.shape))
            halves = zip(*(np.array_split(array, 2, axis) for array in np.broadcast_arrays(columns, rows)))
            half_values, half_valid = zip(*(self._gather(xs, ys, read_source) for xs, ys in halves))
            return np.concatenate(half_values, axis + 1), np.concatenate(half_valid, axis)
        values, valid = read_source(bounds)
        columns = (columns - bounds.col_off).clip(0, bounds.width - 1).astype(np.intp)
        rows = (rows - bounds.row_off).clip(0, bounds.height - 1).astype(np.intp)
        if columns.shape[0] == rows.shape[1] == 1:  # no rotation, so the axes are separable
            values, valid = (array.take(columns[0], -1).take(rows[:, 0], -2) for array in (values, valid))
            return values, valid & is_inside
        flat_indices = rows * bounds.width + columns
        values = values.reshape(len(values), valid.size).take(flat_indices, axis=1)
        return values, valid.take(flat_indices) & is_inside


def compose_transforms(first: Affine, second: Affine) -> Affine:
    """Return the matrix product `first @ second`: the transform that applies `second`, then `first`."""
    product = np.reshape(first[:9], (3, 3)) @ np.reshape(second[:9], (3, 3))
    return Affine(*product[:2].ravel().tolist())


def crop_grid(grid: Grid, window: Window) -> Grid:
    """Return the grid of a window, with the georeferencing of `grid`."""
    left, top, rpcs = window.col_off, window.row_off, grid.rpcs
    return replace(
        grid,
        width=int(window.width),
        height=int(window.height),
        transform=grid.transform and compose_transforms(grid.transform, Affine.translation(left, top)),
        gcps=tuple((row - top, column - left, *coordinates) for row, column, *coordinates in grid.gcps),
        rpcs=rpcs and {**rpcs, "line_off": rpcs["line_off"] - top, "samp_off": rpcs["samp_off"] - left},
    )


def _needs_longitude_wrap(source: Grid, target: Grid) -> bool:
    """Return whether two geographic grids represent one longitude differently, such as 190 and -170."""
    if not (source.is_geographic and target.is_geographic):
        return False
    longitudes, _ = target.to_map(np.array([0.5, target.width - 0.5]), np.zeros(2))
    return bool((wrap_longitudes(longitudes, source) != longitudes).any())
