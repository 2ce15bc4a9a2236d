"""Readers that wrap other readers to rescale, regrid, stack, mask or clip them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

import numpy as np
from rasterio.transform import Affine
from rasterio.windows import Window

from ..raster.alignment import Alignment, MaskedValues
from ..raster.grid import Grid
from ..raster.pixel_areas import select_finest_grid
from ..raster.shapes import ShapeIndex
from .reader import Reader, Storage, select_items

MAX_MASK_PIXELS_PER_READ = 2**22


@dataclass(frozen=True, eq=False, repr=False)
class ReaderView(Reader):
    """Base class of readers that treat all bands of `source` equally, and so delegate band selection to it."""

    source: Reader

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        """Return the same view of the selected bands of the source."""
        return replace(
            self,
            band_names=select_items(self.band_names, band_indices),
            source=self.source.with_bands(band_indices),
        )


@dataclass(frozen=True, eq=False, repr=False)
class PixelwiseReader(Reader):
    """Base class of readers that compute each pixel from the same pixel of `source`, and so can use overviews."""

    source: Reader

    def _select_overview(self, factor: float) -> Reader:
        source = self.source.to_overview(factor)
        return replace(self, grid=source.grid, source=source)


@dataclass(frozen=True, eq=False, repr=False)
class _RescaledReader(PixelwiseReader):
    scales: tuple[float, ...]
    offsets: tuple[float, ...]

    def read(self, window: Window) -> MaskedValues:
        stored, valid = self.source.read(window)
        with np.errstate(all="ignore"):  # nodata sentinels can overflow
            real_values = stored.real**2 + stored.imag**2 if stored.dtype.kind == "c" else stored
            values = real_values.astype(np.float32, copy=False)
            for band, scale, offset in zip(values, self.scales, self.offsets):
                if (scale, offset) != (1, 0):
                    band *= np.float32(scale)
                    band += np.float32(offset)
        return values, valid

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        return rescale_reader(
            self.source.with_bands(band_indices),
            select_items(self.scales, band_indices),
            select_items(self.offsets, band_indices),
        ).with_names(self.name, select_items(self.band_names, band_indices))

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        reader, scales, offsets = self.source.split_scaling()
        return reader, scales * self.scales, offsets * self.scales + self.offsets


def rescale_reader(
    reader: Reader, scales: Sequence[float] | float, offsets: Sequence[float] | float
) -> Reader:
    """Return a reader of float32 values × scale + offset. Complex values are first converted to power.

    Parameters
    ----------
    scales, offsets : float or sequence of float
        One value for all bands, or one per band.
    """
    band_count = len(reader.band_names)
    return _RescaledReader(
        *reader.header,
        source=reader,
        scales=tuple(np.broadcast_to(scales, band_count).tolist()),
        offsets=tuple(np.broadcast_to(offsets, band_count).tolist()),
    )


@dataclass(frozen=True, eq=False, repr=False)
class _PaletteReader(Reader):
    source: Reader
    palette: np.ndarray

    def read(self, window: Window) -> MaskedValues:
        stored, valid = self.source.read(window)
        return self.palette.take(stored[0], axis=1, mode="clip"), valid


def apply_palette(reader: Reader, palette: np.ndarray) -> Reader:
    """Return a reader that expands one band to red, green and blue with a (3, entry_count) palette."""
    band_names = "red", "green", "blue"
    return _PaletteReader(
        reader.name, reader.grid, band_names, reader.storage, source=reader, palette=palette
    )


@dataclass(frozen=True, eq=False, repr=False)
class _RegriddedReader(ReaderView):
    alignment: Alignment

    def read(self, window: Window) -> MaskedValues:
        return self.alignment.read(window, self.source.read)

    def _select_overview(self, factor: float) -> Reader:
        affine = self.alignment.affine
        return self.source.to_overview(factor * abs(affine.a)) if affine else self

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        source, scales, offsets = self.source.split_scaling()
        return replace(self, source=source), scales, offsets

    def split_masks(self) -> tuple[Reader, tuple[Reader, ...]]:
        source, masks = self.source.split_masks()
        regridded_masks = tuple(replace(self, source=mask, band_names=()) for mask in masks)
        return replace(self, source=source), regridded_masks

    def split_band_files(self) -> tuple[Reader, ...]:
        return tuple(
            replace(self, source=band, band_names=band.band_names) for band in self.source.split_band_files()
        )


def regrid_reader(reader: Reader, grid: Grid) -> Reader:
    """Return the reader on another grid, resampled by nearest neighbour."""
    if reader.grid == grid:
        return reader
    alignment = Alignment.from_grids(reader.grid, grid, reader.name)
    return _RegriddedReader(
        reader.name, grid, reader.band_names, reader.storage, source=reader, alignment=alignment
    )


@dataclass(frozen=True, eq=False, repr=False)
class _StackedReader(Reader):
    readers: tuple[Reader, ...]

    def read(self, window: Window) -> MaskedValues:
        values, valid = zip(*(reader.read(window) for reader in self.readers))
        return np.concatenate(values), reduce(np.logical_and, valid)

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        bands = [(reader, index) for reader in self.readers for index in range(len(reader.band_names))]
        # Consecutive bands of one reader are read in a single call.
        groups = groupby(select_items(bands, band_indices), key=lambda band: band[0])
        readers = [reader.with_bands([index for _, index in group]) for reader, group in groups]
        band_names = select_items(self.band_names, band_indices)
        return stack_readers(readers, self.grid).with_names(self.name, band_names)

    def _select_overview(self, factor: float) -> Reader:
        overviews = [reader.to_overview(factor) for reader in self.readers]
        grid = select_finest_grid([overview.grid for overview in overviews])
        return stack_readers(overviews, grid).with_names(self.name, self.band_names)

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        readers, scales, offsets = zip(*(reader.split_scaling() for reader in self.readers))
        return replace(self, readers=readers), np.concatenate(scales), np.concatenate(offsets)

    def split_band_files(self) -> tuple[Reader, ...]:
        return self.readers if len(self.readers) == len(self.band_names) else ()


def stack_readers(readers: Sequence[Reader], grid: Grid) -> Reader:
    """Return a reader of the bands of all `readers` on `grid`, valid where all of them are valid."""
    aligned = tuple(regrid_reader(reader, grid) for reader in readers)
    if len(aligned) == 1:
        return aligned[0]
    band_names = tuple(name for reader in aligned for name in reader.band_names)
    storage = Storage.combine(reader.storage for reader in aligned)
    return _StackedReader(aligned[0].name, grid, band_names, storage, readers=aligned)


@dataclass(frozen=True, eq=False, repr=False)
class _FlagMaskReader(Reader):
    """A zero-band reader that is valid where `flags` are clear.

    The validity of `flags` is ignored, because a file's nodata value is often the code for clear.
    """

    flags: Reader
    is_clear: Callable[[np.ndarray], np.ndarray]

    def read(self, window: Window) -> MaskedValues:
        valid = self.is_clear(self.flags.read(window)[0]).all(axis=0)
        return np.empty((0, *valid.shape), np.float32), valid


@dataclass(frozen=True, eq=False, repr=False)
class _DownsampledMaskReader(Reader):
    """A zero-band reader that is valid where all pixels of the finer `mask` are valid.

    An overview pixel averages in any cloud that it covers. `transform` maps pixels of this grid to pixels
    of the mask, without rotation.
    """

    mask: Reader
    transform: Affine

    def read(self, window: Window) -> MaskedValues:
        (top, bottom), (left, right) = window.toranges()
        grid, transform = self.mask.grid, self.transform
        column_edges = _round_edges(transform.a * np.arange(left, right + 1) + transform.c, grid.width)
        row_edges = _round_edges(transform.e * np.arange(top, bottom + 1) + transform.f, grid.height)
        mask_width = column_edges[-1] - column_edges[0] + 1
        strip_height = max(1, int(MAX_MASK_PIXELS_PER_READ / transform.e / mask_width))
        valid = np.concatenate(
            [
                self._read_strip(column_edges, row_edges[start : start + strip_height + 1])
                for start in range(0, window.height, strip_height)
            ]
        )
        return np.empty((0, *valid.shape), np.float32), valid

    def _read_strip(self, column_edges: np.ndarray, row_edges: np.ndarray) -> np.ndarray:
        """Reduce the mask over each cell between consecutive edges."""
        size = (int(max(edges[-1], edges[-2] + 1) - edges[0]) for edges in (column_edges, row_edges))
        valid = self.mask.read(Window(int(column_edges[0]), int(row_edges[0]), *size))[1]
        valid = np.logical_and.reduceat(valid, row_edges[:-1] - row_edges[0], axis=0)
        return np.logical_and.reduceat(valid, column_edges[:-1] - column_edges[0], axis=1)


def _round_edges(coordinates: np.ndarray, length: int) -> np.ndarray:
    """Round cell edges to pixel indices, so that every cell starts inside an axis of `length` pixels."""
    edges = np.rint(coordinates).astype(int).clip(0, length)
    edges[:-1] = edges[:-1].clip(0, length - 1)
    return edges


def _downsample_mask(mask: Reader, grid: Grid) -> Reader:
    """Return a mask on a coarser grid. Flags cannot be averaged, so they are read at full resolution."""
    mask = mask.source if isinstance(mask, _RegriddedReader) else mask
    transform = Alignment.from_grids(mask.grid, grid, mask.name).affine
    if transform is None or transform.b or transform.d or min(transform.a, transform.e) < 1.5:
        return regrid_reader(mask, grid)
    return _DownsampledMaskReader(mask.name, grid, (), mask.storage, mask=mask, transform=transform)


@dataclass(frozen=True, eq=False, repr=False)
class _MaskedReader(ReaderView):
    mask: Reader

    def read(self, window: Window) -> MaskedValues:
        values, valid = self.source.read(window)
        return values, valid & self.mask.read(window)[1]

    def _select_overview(self, factor: float) -> Reader:
        source = self.source.to_overview(factor)
        return replace(self, grid=source.grid, source=source, mask=_downsample_mask(self.mask, source.grid))

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        source, scales, offsets = self.source.split_scaling()
        return replace(self, source=source), scales, offsets

    def split_masks(self) -> tuple[Reader, tuple[Reader, ...]]:
        source, masks = self.source.split_masks()
        return source, (*masks, self.mask)


def mask_reader(reader: Reader, flags: Reader, is_clear: Callable[[np.ndarray], np.ndarray]) -> Reader:
    """Return a reader that is valid only where every band of `flags` is clear.

    Parameters
    ----------
    flags : Reader
        Flag bands, on any grid.
    is_clear : callable
        Picklable function that maps an array of flags to a bool array of the same shape.
    """
    storage = replace(Storage.combine([reader.storage, flags.storage]), is_8_bit=reader.storage.is_8_bit)
    flag_mask = _FlagMaskReader(flags.name, flags.grid, (), flags.storage, flags=flags, is_clear=is_clear)
    mask = regrid_reader(flag_mask, reader.grid)
    return _MaskedReader(reader.name, reader.grid, reader.band_names, storage, source=reader, mask=mask)


@dataclass(frozen=True, eq=False, repr=False)
class _ClippedReader(ReaderView):
    area: ShapeIndex | None
    exclude: ShapeIndex | None

    def read(self, window: Window) -> MaskedValues:
        values, valid = self.source.read(window)
        if self.area:
            valid &= self.area.rasterise(window)
        if self.exclude:
            valid &= ~self.exclude.rasterise(window)
        return values, valid


def clip_reader(reader: Reader, area: ShapeIndex | None, exclude: ShapeIndex | None) -> Reader:
    """Return a reader that is valid only inside `area` and outside `exclude`, both on the reader's grid."""
    return _ClippedReader(*reader.header, reader, area, exclude) if area or exclude else reader
