"""Downsampling imagery and class maps to the size of a report page."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..imagery.class_map import ClassBlock, ClassMap
from ..imagery.scene import PixelBlock, Scene
from ..legend import Legend
from ..raster.tiling import Tiling, get_relative_slices, intersect_windows
from ..report.images import colour_classes
from .run import Run

THUMBNAIL_SIZE = 1000
RARE_CLASS_FRACTION = (
    0.02  # a class that occurs in at most this fraction of the cells is drawn in all of those
)

CellSums = tuple[
    Window, np.ndarray
]  # a window of a thumbnail's cells, and their sums (planes, rows, columns)


@dataclass(frozen=True)
class ThumbnailGrid:
    """A `window` of a raster, divided into square cells of `cell_size` pixels."""

    window: Window
    cell_size: int

    @classmethod
    def from_window(cls, window: Window, max_size: int = THUMBNAIL_SIZE) -> ThumbnailGrid:
        """Return the finest grid that has at most `max_size` cells along each axis."""
        return cls(window, -(-max(window.width, window.height) // max_size))

    @classmethod
    def from_scene(cls, scene: Scene) -> ThumbnailGrid:
        """Return the grid over the scene's area of interest, or over the entire scene."""
        return cls.from_window(scene.region or scene.grid.window)

    def allocate(self, planes: int) -> np.ndarray:
        """Return float32 zeros of shape (planes, cell rows, cell columns)."""
        shape = -(-self.window.height // self.cell_size), -(-self.window.width // self.cell_size)
        return np.zeros((planes, *shape), np.float32)

    def clip_tiles(self, tiling: Tiling) -> list[Window]:
        """Return the non-empty intersections of a tiling's tiles with this grid's window."""
        tiles = tiling.clip_to_region(self.window).windows
        return [clipped for tile in tiles if (clipped := intersect_windows(tile, self.window))]

    def sum_cells(self, planes: np.ndarray, window: Window, stride: int = 1) -> CellSums | None:
        """Sum every `stride`-th row and column of `planes` by cell; None if `window`, their extent, is outside."""
        overlap = intersect_windows(window, self.window)
        if overlap is None:
            return None
        sums = planes[(slice(None), *get_relative_slices(overlap, window))][:, ::stride, ::stride]
        first_cells = []
        for axis, span in enumerate(get_relative_slices(overlap, self.window), start=1):
            cells = (span.start + stride * np.arange(sums.shape[axis])) // self.cell_size
            sums = np.add.reduceat(sums, np.flatnonzero(np.diff(cells, prepend=-1)), axis, np.float32)
            first_cells.append(int(cells[0]))
        first_row, first_column = first_cells
        return Window(first_column, first_row, sums.shape[2], sums.shape[1]), sums


class Thumbnail:
    """The mean colour of a scene in each cell of a grid, accumulated tile by tile."""

    def __init__(self, scene: Scene, grid: ThumbnailGrid) -> None:
        self.grid = grid
        self._sums = grid.allocate(1 + len(select_display_bands(scene)))  # plane 0 counts the valid pixels
        self._is_8_bit_rgb = scene.reader.storage.is_8_bit and len(scene.band_names) == 3
        self._is_true_colour = {"red", "green", "blue"} <= set(scene.metadata.roles)

    @classmethod
    def read(cls, scene: Scene, grid: ThumbnailGrid, run: Run) -> Thumbnail:
        """Read a scene's thumbnail in a pass of its own."""
        scene = scene.with_bands(select_display_bands(scene))
        thumbnail = cls(scene, grid)
        windows = grid.clip_tiles(scene.plan_tiling())
        for sums in run.select_executor(scene.reader).map(partial(_read_colour_sums, scene, grid), windows):
            thumbnail.add(sums)
        return thumbnail

    def add(self, cell_sums: CellSums | None) -> None:
        """Accumulate a result of `sum_colours`."""
        _accumulate(self._sums, cell_sums)

    def to_rgba(self) -> np.ndarray:
        """Return uint8 (rows, columns, 4). Imagery other than 8-bit RGB is contrast-stretched."""
        valid = self._sums[0] > 0
        means = self._sums[1:] / np.maximum(self._sums[0], 1)
        if valid.any() and not self._is_8_bit_rgb:
            means = _stretch_contrast(means, valid, is_joint=len(means) == 1 or self._is_true_colour)
        return np.dstack([*np.broadcast_to(means, (3, *valid.shape)), 255 * valid]).astype(np.uint8)


def select_display_bands(scene: Scene) -> list[int]:
    """Return the band indices for true colour, or else false colour, or else greyscale."""
    roles, band_count = scene.metadata.roles, len(scene.band_names)
    for composite in (("red", "green", "blue"), ("nir", "red", "green")):
        if set(composite) <= set(roles):
            return [roles[role] for role in composite]
    if band_count < 3:
        return [0]
    return [0, 1, 2] if band_count == 3 else [2, 1, 0]


def sum_colours(scene: Scene, grid: ThumbnailGrid, pixels: PixelBlock, window: Window) -> CellSums | None:
    """Return the contribution of a window to a `Thumbnail`. `pixels` must cover the window."""
    slices = get_relative_slices(window, pixels.window)
    stride = max(1, grid.cell_size // 3)  # 3 × 3 pixels in a cell are enough to suppress speckle
    planes = pixels.valid, *(pixels.values[band] for band in select_display_bands(scene))
    results = [sums for plane in planes if (sums := grid.sum_cells(plane[slices][None], window, stride))]
    if not results:
        return None
    return results[0][0], np.concatenate([sums for _, sums in results])


def render_class_thumbnail(
    class_map: ClassMap, legend: Legend, grid: ThumbnailGrid, rare_codes: list[int], run: Run
) -> np.ndarray:
    """Return an RGBA image with the class of each cell's centre pixel.

    A class in `rare_codes` is drawn in every cell where it occurs, if that is at most RARE_CLASS_FRACTION of them.
    """
    rare_counts = grid.allocate(len(rare_codes))
    class_indices = np.full(rare_counts.shape[1:], len(legend.classes), np.int32)
    task = partial(_read_cell_classes, class_map, legend, grid, rare_codes)
    for cells, centre_indices, rare_sums in run.local.map(task, grid.clip_tiles(class_map.plan_tiling())):
        class_indices[cells] = centre_indices
        _accumulate(rare_counts, rare_sums)
    for code, counts in zip(rare_codes, rare_counts):
        if 0 < (counts > 0).mean() <= RARE_CLASS_FRACTION:
            class_indices[counts > 0] = legend.codes.index(code)
    return colour_classes(class_indices, legend)


def _accumulate(totals: np.ndarray, cell_sums: CellSums | None) -> None:
    if cell_sums:
        cells, sums = cell_sums
        totals[(slice(None), *cells.toslices())] += sums


def _stretch_contrast(bands: np.ndarray, valid: np.ndarray, is_joint: bool) -> np.ndarray:
    """Map percentiles 1 to 99, of all bands jointly or of each, to 0 to 255; brighten a dark median by gamma."""
    percentiles = np.percentile(bands[:, valid][:, ::5], [1, 50, 99], axis=None if is_joint else 1)
    low, median, high = percentiles.reshape(3, -1, 1, 1)
    span = np.maximum(high - low, 1e-30)
    gamma = np.clip(np.log(0.42) / np.log(np.clip((median - low) / span, 0.01, 0.99)), 0.45, 1)
    return 255 * np.clip((bands - low) / span, 0, 1) ** gamma


def _read_colour_sums(scene: Scene, grid: ThumbnailGrid, window: Window) -> CellSums | None:
    return sum_colours(scene, grid, scene.read(window), window)


def _read_cell_classes(
    class_map: ClassMap, legend: Legend, grid: ThumbnailGrid, rare_codes: list[int], window: Window
) -> tuple[tuple[np.ndarray, ...], np.ndarray, CellSums | None]:
    """Return the cells whose centre is in a window, their legend indices, and the counts of the rare classes."""
    block = class_map.read(window)
    cells, pixels = [], []
    for (start, stop), (grid_start, grid_stop) in zip(window.toranges(), grid.window.toranges()):
        centres = np.minimum(
            np.arange(grid_start, grid_stop, grid.cell_size) + grid.cell_size // 2, grid_stop - 1
        )
        cells.append(np.flatnonzero((centres >= start) & (centres < stop)))
        pixels.append(centres[cells[-1]] - start)
    indices_by_code = {code: index for index, code in enumerate(legend.codes)}
    centre_block = ClassBlock(block.indices[np.ix_(*pixels)], block.codes)
    centre_indices = centre_block.map_codes(indices_by_code, len(indices_by_code))
    masks = [block.indices == (block.codes.index(code) if code in block.codes else -1) for code in rare_codes]
    rare_sums = grid.sum_cells(np.array(masks), window) if any(mask.any() for mask in masks) else None
    return np.ix_(*cells), centre_indices, rare_sums
