"""Partitioning a grid into tiles, and arithmetic on windows."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..numerics.slices import PlaneSlices, iter_block_slices, make_relative
from .grid import Grid

OUTPUT_BLOCK_SIZE = 256  # pixels
MAX_MOSAIC_TILE_SIZE = 4096  # pixels
MAX_TILES_PER_MOSAIC_EDGE = 16


@dataclass(frozen=True)
class Tiling:
    """A partition of a grid into tiles.

    Parameters
    ----------
    grid : Grid
        The grid to partition.
    width, height : int
        The tile size in pixels. Powers of two, so that each tile fills entire blocks of an output.
    shift : int
        The origin of the partition is at row and column `-shift`.
    region : Window, optional
        Only the tiles that intersect this window are processed.
    depth : int
        The approximate number of float32 arrays that the task on one tile allocates.
    halo : int
        The margin, in pixels, that is read around each tile.
    """

    grid: Grid
    width: int
    height: int
    shift: int = 0
    region: Window | None = None
    depth: int = 1
    halo: int = 0

    @classmethod
    def plan(
        cls,
        grid: Grid,
        depth: int = 1,
        halo: int = 0,
        is_striped: bool = False,
        tile_size: int | None = None,
        block_size: int = 0,
    ) -> Tiling:
        """Choose a tile shape that bounds memory use and minimises repeated decoding of the input.

        Parameters
        ----------
        grid, depth, halo
            As for `Tiling`.
        is_striped : bool
            Whether the input is stored in strips. It then gets wide tiles.
        tile_size : int, optional
            Use square tiles of this size, and ignore the storage layout.
        block_size : int
            The edge length of the input's internal blocks; 0 if unknown.
        """
        if tile_size:
            return cls(grid, tile_size, tile_size, depth=depth, halo=halo)
        size = _choose_tile_size(depth, halo, block_size)
        if grid.width <= size and grid.height <= size:
            return cls(grid, size, size, depth=depth, halo=halo)
        if is_striped and grid.width > size:
            height = size
            while height * grid.width > 1.5 * size**2 and height >= max(32, 8 * halo):
                height //= 2
            return cls(grid, max(OUTPUT_BLOCK_SIZE, 2 * size**2 // height), height, depth=depth, halo=halo)
        # Most files have blocks of 512 pixels. The halo of a shifted tile lies in blocks that it reads anyway.
        shift = OUTPUT_BLOCK_SIZE if halo and size > OUTPUT_BLOCK_SIZE else 0
        return cls(grid, size, size, shift=shift, depth=depth, halo=halo)

    @property
    def tile_bytes(self) -> int:
        """The memory that the task on one tile needs, including a working copy of each array."""
        width, height = min(self.width, self.grid.width), min(self.height, self.grid.height)
        return 2 * 4 * self.depth * (width + 2 * self.halo) * (height + 2 * self.halo)

    @property
    def block_shape(self) -> tuple[int, int]:
        """The (rows, columns) of the internal blocks of an output file."""
        return min(OUTPUT_BLOCK_SIZE, self.height), min(OUTPUT_BLOCK_SIZE, self.width)

    @property
    def windows(self) -> list[Window]:
        """The tiles, row by row from the top left."""
        return list_block_windows(
            (self.grid.height, self.grid.width), (self.height, self.width), self.region, self.shift
        )

    @property
    def mosaic_groups(self) -> list[list[Window]]:
        """The tiles in rectangular groups, one for each file of a mosaic."""
        group_height, group_width = (
            size * max(1, min(MAX_MOSAIC_TILE_SIZE // size, MAX_TILES_PER_MOSAIC_EDGE))
            for size in (self.height, self.width)
        )
        groups = defaultdict(list)
        for tile in self.windows:
            key = (tile.row_off + self.shift) // group_height, (tile.col_off + self.shift) // group_width
            groups[key].append(tile)
        return list(groups.values())

    def clip_to_region(self, region: Window | None) -> Tiling:
        """Return the tiling restricted to the tiles that intersect `region`; all tiles if it is None."""
        return replace(self, region=region)

    def get_window(self, row: int, column: int) -> Window:
        """Return the tile at a row and column of tiles. The tiling must have no shift."""
        tile = Window(column * self.width, row * self.height, self.width, self.height)
        return intersect_windows(tile, self.grid.window)


def list_block_windows(
    shape: tuple[int, int], block_shape: tuple[int, int], region: Window | None = None, shift: int = 0
) -> list[Window]:
    """List the blocks of a raster that intersect `region`. See `numerics.slices.iter_block_slices`."""
    blocks = iter_block_slices(shape, block_shape, region and _to_slices(region), shift)
    return [
        Window(columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start)
        for rows, columns in blocks
    ]


def list_intersecting_blocks(
    window: Window, block_shape: tuple[int, int], shape: tuple[int, int]
) -> list[tuple[Window, PlaneSlices, PlaneSlices]]:
    """List each block that a window intersects, with the intersection relative to the block and to the window.

    `block_shape` and `shape` are the (rows, columns) of a block and of the raster.
    """
    blocks = list_block_windows(shape, block_shape, window)
    overlaps = (intersect_windows(block, window) for block in blocks)
    return [
        (block, get_relative_slices(overlap, block), get_relative_slices(overlap, window))
        for block, overlap in zip(blocks, overlaps)
    ]


def expand_window(window: Window, halo: int) -> Window:
    """Return the window with a margin of `halo` pixels on each edge. It may extend beyond the grid."""
    return Window(
        window.col_off - halo, window.row_off - halo, window.width + 2 * halo, window.height + 2 * halo
    )


def crop_halo(array: np.ndarray, halo: int) -> np.ndarray:
    """Return the array without a margin of `halo` pixels on its last two axes."""
    return np.ascontiguousarray(array[..., halo:-halo, halo:-halo]) if halo else array


def intersect_windows(first: Window, second: Window) -> Window | None:
    """Return the intersection of two windows, or None if it is empty."""
    left, top = max(first.col_off, second.col_off), max(first.row_off, second.row_off)
    right = min(first.col_off + first.width, second.col_off + second.width)
    bottom = min(first.row_off + first.height, second.row_off + second.height)
    return Window(left, top, right - left, bottom - top) if right > left and bottom > top else None


def get_relative_slices(inner: Window, outer: Window) -> PlaneSlices:
    """Return the row and column slices that select `inner` from an array that covers `outer`."""
    return make_relative(_to_slices(inner), _to_slices(outer))


def pad_to_window(array: np.ndarray, inner: Window, outer: Window, fill: float = 0) -> np.ndarray:
    """Pad an array that covers `inner` with `fill`, so that it covers `outer`."""
    if inner == outer:
        return array
    padded = np.full((*array.shape[:-2], outer.height, outer.width), fill, array.dtype)
    padded[(..., *get_relative_slices(inner, outer))] = array
    return padded


def _to_slices(window: Window) -> PlaneSlices:
    """Convert a window to slices, keeping negative offsets, which `Window.toslices` clips to 0."""
    return (
        slice(window.row_off, window.row_off + window.height),
        slice(window.col_off, window.col_off + window.width),
    )


def _choose_tile_size(depth: int, halo: int, block_size: int) -> int:
    """Choose the edge length of a square tile: smaller for many arrays, larger for a wide halo."""
    max_large_tile_depth = 32 if block_size > 512 else 8 if halo else 2
    if depth <= max_large_tile_depth:
        size = 1024
    elif depth <= 48:
        size = 512
    elif depth <= 256:
        size = 256
    else:
        size = 128
    while size < min(4 * halo, 1024):
        size *= 2
    return size
