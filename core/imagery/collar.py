"""Detecting the black or white collar around an image that does not declare it as nodata."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from rasterio.windows import Window

from ..raster.alignment import MaskedValues
from ..raster.tiling import Tiling
from .block_sampling import TileMapper
from .reader import Reader
from .views import ReaderView

CORNER_SIZE = 24  # pixels; a collar extends at least this far along an edge from a corner
JPEG_NOISE = 12  # grey levels
JPEG_BLUR = 3  # pixels of the collar's boundary that compression blurs
MIN_EDGE_CONTRAST = 12  # grey levels; valid data that is clipped to black or white approaches it gradually
MIN_DISTINCT_VALUE_COUNT = 8  # a raster with fewer is a drawing or a mask, in which every value is valid


@dataclass(frozen=True)
class Collar:
    """The pixels that equal `fill` in every band and extend to the image's edge along a row or column.

    Interior pixels are excluded, because valid data can have the same value.

    Attributes
    ----------
    tolerance : int
        Maximum difference from `fill`, for lossy compression.
    row_extents : (2, height) array
        First and last valid column of each row.
    column_extents : (2, width) array
        First and last valid row of each column.
    """

    fill: float
    tolerance: int = 0
    row_extents: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))
    column_extents: np.ndarray = field(default_factory=lambda: np.empty((2, 0)))

    @property
    def fraction(self) -> float:
        """The approximate fraction of the image that the collar covers, measured along its rows."""
        left, right = self.row_extents
        return 1 - float((right - left + 1).clip(0).mean()) / self.column_extents.shape[1]

    def is_fill(self, stored: np.ndarray) -> np.ndarray:
        """Return a mask of the pixels at which every band of `stored` is within `tolerance` of `fill`."""
        if not self.tolerance:
            return (stored == self.fill).all(axis=0)
        matches = stored <= self.tolerance if self.fill == 0 else stored >= self.fill - self.tolerance
        return matches.all(axis=0)

    def compute_mask(self, window: Window) -> np.ndarray:
        """Return a mask of the collar's pixels in `window`."""
        row_slice, column_slice = window.toslices()
        rows, columns = np.ogrid[row_slice, column_slice]
        left, right = self.row_extents[:, row_slice, None]
        top, bottom = self.column_extents[:, None, column_slice]
        return (columns < left) | (columns > right) | (rows < top) | (rows > bottom)


@dataclass(frozen=True, eq=False, repr=False)
class CollarMaskedReader(ReaderView):
    """A reader whose collar is invalid."""

    collar: Collar

    def read(self, window: Window) -> MaskedValues:
        """Read the source and invalidate the collar."""
        values, valid = self.source.read(window)
        return values, valid & ~self.collar.compute_mask(window)


class _TileExtents(NamedTuple):
    """The extents of the valid data in one tile, in the layout of `Collar`."""

    row_extents: np.ndarray
    column_extents: np.ndarray
    edge_contrasts: np.ndarray  # difference from the fill value of each pixel that borders the fill
    distinct_values: list[float]  # at most MIN_DISTINCT_VALUE_COUNT


def find_collar(
    reader: Reader, fill_values: Iterable[float], is_lossy: bool, map_tiles: TileMapper
) -> Collar | None:
    """Return the collar of the first of `fill_values` that forms one, or None.

    The entire image is read only if one of its corners may belong to a collar.

    Parameters
    ----------
    is_lossy : bool
        Whether to allow for JPEG noise and blur.
    """
    corners = [
        _read_corner(reader, is_right, is_bottom) for is_right in (False, True) for is_bottom in (False, True)
    ]
    for fill in fill_values:
        candidate = Collar(fill, JPEG_NOISE if is_lossy else 0)
        fill_masks = [candidate.is_fill(values) & valid for values, valid in corners]
        if any(map(_has_filled_edge, fill_masks)) and (collar := _trace_collar(candidate, reader, map_tiles)):
            return collar
    return None


def _read_corner(reader: Reader, is_right: bool, is_bottom: bool) -> MaskedValues:
    """Read a corner, flipped so that its outermost pixel is at (0, 0)."""
    grid = reader.grid
    width, height = min(CORNER_SIZE, grid.width), min(CORNER_SIZE, grid.height)
    window = Window(is_right * (grid.width - width), is_bottom * (grid.height - height), width, height)
    flip = (..., slice(None, None, -1 if is_bottom else 1), slice(None, None, -1 if is_right else 1))
    values, valid = reader.read(window)
    return values[flip], valid[flip]


def _has_filled_edge(fill_mask: np.ndarray) -> bool:
    return any(len(edge) == CORNER_SIZE and edge.all() for edge in (fill_mask[0], fill_mask[:, 0]))


def _trace_collar(collar: Collar, reader: Reader, map_tiles: TileMapper) -> Collar | None:
    """Measure the collar's extents. Return None if the image fades into it or has too few distinct values."""
    grid = reader.grid
    row_extents = np.array([np.full(grid.height, grid.width), np.full(grid.height, -1)], np.int32)
    column_extents = np.array([np.full(grid.width, grid.height), np.full(grid.width, -1)], np.int32)
    windows = Tiling.plan(grid, len(reader.band_names), is_striped=reader.storage.is_striped).windows
    tile_contrasts, distinct_values = [], set()
    for window, tile in zip(windows, map_tiles(partial(_measure_tile, collar, reader), windows)):
        rows, columns = window.toslices()
        _merge_extents(row_extents[:, rows], tile.row_extents)
        _merge_extents(column_extents[:, columns], tile.column_extents)
        tile_contrasts.append(tile.edge_contrasts)
        distinct_values.update(tile.distinct_values)
    if collar.tolerance:
        for (first, last), length in ((row_extents, grid.width), (column_extents, grid.height)):
            first[first > 0] += JPEG_BLUR
            last[last < length - 1] -= JPEG_BLUR
    contrasts = np.concatenate(tile_contrasts)
    is_gradual = (
        reader.storage.is_8_bit
        and contrasts.size
        and np.median(contrasts) < collar.tolerance + MIN_EDGE_CONTRAST
    )
    if is_gradual or 0 < len(distinct_values) < MIN_DISTINCT_VALUE_COUNT:
        return None
    return replace(collar, row_extents=row_extents, column_extents=column_extents)


def _merge_extents(extents: np.ndarray, tile_extents: np.ndarray) -> None:
    """Widen `extents` in place to include `tile_extents`."""
    extents[0] = np.minimum(extents[0], tile_extents[0])
    extents[1] = np.maximum(extents[1], tile_extents[1])


def _measure_tile(collar: Collar, reader: Reader, window: Window) -> _TileExtents:
    stored, valid = reader.read(window)
    has_data = valid & ~collar.is_fill(stored)
    inset = JPEG_BLUR if collar.tolerance else 0
    extents, contrasts = [], []
    for lines, values, offset in (
        (has_data, stored, window.col_off),
        (has_data.T, stored.swapaxes(1, 2), window.row_off),
    ):
        length = lines.shape[1]
        first, last = lines.argmax(axis=1), length - 1 - lines[:, ::-1].argmax(axis=1)
        extents.append(np.where(lines.any(axis=1), [first + offset, last + offset], [[2**30], [-1]]))
        for ends, borders_fill in ((first + inset, first > 0), (last - inset, last < length - 1)):
            indices = np.flatnonzero(borders_fill)
            edge_values = np.abs(values[:, indices, ends[indices].clip(0, length - 1)]).astype(np.float32)
            contrasts.append(np.abs(edge_values - collar.fill).max(axis=0))
    samples = stored[0][has_data]
    distinct_values = np.unique(samples[:: len(samples) // 1000 + 1])[:MIN_DISTINCT_VALUE_COUNT].tolist()
    return _TileExtents(extents[0], extents[1], np.concatenate(contrasts), distinct_values)
