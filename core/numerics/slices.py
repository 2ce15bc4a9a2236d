"""Rectangular regions of a 2-D array, as pairs of row and column slices.

This is the one implementation of tile arithmetic. `raster.tiling` applies it to rasterio windows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product

PlaneSlices = tuple[slice, slice]


def iter_block_slices(
    shape: Sequence[int],
    block_size: int | tuple[int, int],
    region: PlaneSlices | None = None,
    shift: int = 0,
) -> Iterator[PlaneSlices]:
    """Yield the blocks of a regular partition of an array, row by row from the top left.

    Parameters
    ----------
    shape : (rows, columns)
        The size of the array. Blocks are clipped to it.
    block_size : int or (rows, columns)
        The size of a block.
    region : (slice, slice), optional
        Yield only the blocks that intersect this region. They are not clipped to it.
    shift : int
        The origin of the partition is at row and column `-shift`.
    """
    block_height, block_width = block_size if isinstance(block_size, tuple) else (block_size, block_size)
    rows, columns = region or (slice(0, shape[0]), slice(0, shape[1]))
    return product(
        _split_axis(shape[0], block_height, rows, shift), _split_axis(shape[1], block_width, columns, shift)
    )


def expand_slices(slices: PlaneSlices, margin: int, shape: Sequence[int]) -> tuple[PlaneSlices, PlaneSlices]:
    """Return a region with a margin, clipped to `shape`, and the original region relative to it."""
    rows, columns = (
        slice(max(span.start - margin, 0), min(span.stop + margin, length))
        for span, length in zip(slices, shape)
    )
    return (rows, columns), make_relative(slices, (rows, columns))


def make_relative(inner: PlaneSlices, outer: PlaneSlices) -> PlaneSlices:
    """Return the slices that select `inner` from an array that covers `outer`."""
    (rows, columns), top, left = inner, outer[0].start, outer[1].start
    return slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)


def _split_axis(length: int, step: int, span: slice, shift: int) -> list[slice]:
    """List the blocks of one axis that intersect `span`."""
    first_start = span.start - (span.start + shift) % step
    return [slice(max(start, 0), min(start + step, length)) for start in range(first_start, span.stop, step)]
