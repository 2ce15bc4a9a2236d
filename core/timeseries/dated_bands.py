"""Bands that each contain one quantity, a vegetation index or rainfall, on one date."""

from __future__ import annotations

import threading
from collections.abc import Generator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from ..imagery.array_reader import ArrayReader
from ..imagery.dates import SceneDate
from ..imagery.file_reader import FileReader
from ..imagery.flag_bands import CloudFlagBand
from ..imagery.reader import Reader, select_items
from ..imagery.resampling import compute_footprint, resample_reader
from ..imagery.scene import SENSOR_TAG, Scene
from ..imagery.stored_raster import (
    MAX_VALID_MAGNITUDE,
    NODATA_SENTINELS,
    StoredRaster,
    ValueRanges,
    can_represent,
)
from ..imagery.views import PixelwiseReader, regrid_reader
from ..numerics.spectral_indices import compute_ndvi
from ..raster.alignment import Alignment, MaskedValues
from ..raster.grid import Grid
from ..raster.source import RUN_CACHES
from ..raster.tiling import intersect_windows, pad_to_window
from .method.annual_statistics import decode_stored_values

BANDS_PER_BATCH = 32
LARGE_BLOCK_BYTES = 40 * 2**20  # only one thread at a time decodes a pixel-interleaved block above this size
_LARGE_BLOCK_LOCK = threading.RLock()
# The common sentinels, MODIS's fill values, and the maxima of the 16-bit types.
_FILL_VALUES = (*NODATA_SENTINELS, -3000, -999, 32767, 65535)


@dataclass(frozen=True)
class DatedBands:
    """A reader with a date, a scale and an offset for each band.

    Attributes
    ----------
    scales, offsets : tuple of float
        A physical value is ``stored * scale + offset``.
    nodata_ranges : tuple of (lower, upper)
        Stored values that are missing. Unlike the reader's validity mask, they apply to each band separately.
    window : Window, optional
        The part of the grid that can contain data; set by `resample_to_grid`.
    flags : tuple of tuples
        The quality bands that mask each date, on the reader's grid.
    sensors : tuple of str
        For each date, text that may name its sensor.
    itemsize : int
        The bytes per stored value.
    large_block_size : int
        The edge length of the file's blocks if they exceed `LARGE_BLOCK_BYTES`; otherwise 0.
    """

    reader: Reader
    dates: tuple[SceneDate, ...]
    scales: tuple[float, ...]
    offsets: tuple[float, ...]
    flags: tuple[tuple[CloudFlagBand, ...], ...]
    sensors: tuple[str, ...]
    nodata_ranges: ValueRanges = ()
    window: Window | None = None
    itemsize: int = 4
    large_block_size: int = 0

    @classmethod
    def from_raster(
        cls,
        raster: StoredRaster,
        dates: Sequence[SceneDate],
        factors: Sequence[tuple[float, float]],
        flags: Sequence[Sequence[CloudFlagBand]] = (),
    ) -> DatedBands:
        """Wrap a raster, with a (scale, offset) in `factors` for each band. Common fill values are nodata."""
        reader, dtype = raster.reader, raster.dtype
        nodata_ranges = [
            (float(value), float(value)) for value in _FILL_VALUES if can_represent(dtype, value)
        ]
        if dtype.kind == "f":
            nodata_ranges += [(-np.inf, -MAX_VALID_MAGNITUDE), (MAX_VALID_MAGNITUDE, np.inf)]
        if isinstance(reader, FileReader):
            nodata_ranges += [bounds for band_ranges in reader.nodata_ranges for bounds in band_ranges]
        elif isinstance(reader, ArrayReader):
            nodata_ranges += reader.nodata_ranges
        scales, offsets = zip(*factors)
        return cls(
            reader=_StoredValueReader(*reader.header, reader),
            dates=tuple(dates),
            scales=scales,
            offsets=offsets,
            flags=_align_flags(flags or [()] * len(dates), reader.grid),
            sensors=tuple(
                f"{name} {raster.tags.get(SENSOR_TAG, '')} {raster.name}" for name in raster.band_names
            ),
            nodata_ranges=tuple(dict.fromkeys(nodata_ranges)),
            itemsize=dtype.itemsize,
        )

    @classmethod
    def from_scene(cls, scene: Scene, date: SceneDate) -> DatedBands:
        """Wrap the only band of a scene, or the NDVI of its reflectance."""
        reader = scene.clipped_reader
        if len(scene.band_names) > 1:
            source = reader.with_bands([scene.metadata.roles[role] for role in ("red", "nir")])
            reader = _NdviReader(
                name=source.name,
                grid=source.grid,
                band_names=("NDVI",),
                storage=source.storage,
                source=source,
            )
        return cls(
            reader,
            (date,),
            scales=(1.0,),
            offsets=(0.0,),
            flags=((),),
            sensors=(f"{scene.name} {scene.metadata.sensor}",),
        )

    def select_dates(self, indices: Sequence[int]) -> DatedBands:
        """Return the bands at `indices`."""
        if list(indices) == list(range(len(self.dates))):
            return self
        return replace(
            self,
            reader=self.reader.with_bands(indices),
            dates=select_items(self.dates, indices),
            scales=select_items(self.scales, indices),
            offsets=select_items(self.offsets, indices),
            flags=select_items(self.flags, indices),
            sensors=select_items(self.sensors, indices),
        )

    def split_into_batches(self) -> list[DatedBands]:
        """Split into batches of `BANDS_PER_BATCH` bands.

        A pixel-interleaved file remains one batch, as its blocks would otherwise be decoded for each batch.
        """
        source, band_count = getattr(self.reader, "source", None), len(self.dates)
        if isinstance(source, FileReader) and source.interleaved_block_shape and band_count > BANDS_PER_BATCH:
            depth, height, width = source.interleaved_block_shape
            is_large = height == width and depth * height * width * self.itemsize > LARGE_BLOCK_BYTES
            return [replace(self, large_block_size=height if is_large else 0)]
        return [self.select_dates(indices) for indices in _list_batch_indices(band_count)]

    def resample_to_grid(self, grid: Grid) -> DatedBands:
        """Return the bands on `grid`, with `window` set to their footprint; unchanged if they do not overlap."""
        window, band_count = compute_footprint(self.reader, grid), len(self.dates)
        if window is None:
            return self
        if (
            not self.nodata_ranges
            or Alignment.from_grids(self.reader.grid, grid, self.reader.name).offset is not None
        ):
            flags = _align_flags(self.flags, grid)
            return replace(self, reader=resample_reader(self.reader, grid), flags=flags, window=window)
        # Decode first, so that interpolation does not mix fill values with data.
        decoded = resample_reader(_DecodedValueReader(*self.reader.header, self), grid)
        return DatedBands(
            decoded,
            self.dates,
            scales=(1.0,) * band_count,
            offsets=(0.0,) * band_count,
            flags=((),) * band_count,
            sensors=self.sensors,
            window=window,
        )

    def iter_planes(self, window: Window) -> Generator[np.ndarray, None, None]:
        """Yield each date's (height, width) float32 physical values, with NaN for missing values.

        `window` must intersect `self.window`. The generator can hold a lock, so exhaust or close it.
        """
        data_window = intersect_windows(window, self.window or self.reader.grid.window)
        nodata_ranges = np.array(self.nodata_ranges).reshape(-1, 2)
        encodings = zip(self.scales, self.offsets, self.flags)
        with _LARGE_BLOCK_LOCK if self.large_block_size else nullcontext(), RUN_CACHES:
            for reader in self._split_reader(data_window):
                stored, valid = reader.read(data_window)
                invalid = None if valid.all() else ~valid
                for band, (scale, offset, date_flags) in zip(stored, encodings):
                    with np.errstate(over="ignore"):
                        values = decode_stored_values(band, nodata_ranges, scale, offset)
                    if invalid is not None:
                        values[invalid] = np.nan
                    for flags in date_flags:
                        values[~flags.is_clear(flags.reader.read(data_window)[0][0])] = np.nan
                    yield pad_to_window(values, data_window, window, np.nan)

    def _split_reader(self, window: Window) -> list[Reader]:
        """Split the reader into batches if `window` is within one large block, which GDAL decodes only once."""
        size = self.large_block_size
        is_direct = size and isinstance(self.reader, _StoredValueReader)
        if not is_direct or any(start // size != (stop - 1) // size for start, stop in window.toranges()):
            return [self.reader]
        return [self.reader.with_bands(indices) for indices in _list_batch_indices(len(self.dates))]


def _align_flags(
    flags: Sequence[Sequence[CloudFlagBand]], grid: Grid
) -> tuple[tuple[CloudFlagBand, ...], ...]:
    return tuple(
        tuple(replace(band, reader=regrid_reader(band.reader, grid)) for band in bands) for bands in flags
    )


def _list_batch_indices(band_count: int) -> list[range]:
    starts = range(0, band_count, BANDS_PER_BATCH)
    return [range(start, min(start + BANDS_PER_BATCH, band_count)) for start in starts]


@dataclass(frozen=True, eq=False, repr=False)
class _StoredValueReader(Reader):
    """Stored values, valid wherever the file's mask allows, even if a band contains nodata."""

    source: Reader

    def read(self, window: Window) -> MaskedValues:
        if isinstance(self.source, FileReader):
            return replace(self.source, nodata_ranges=()).read(window)
        if isinstance(self.source, ArrayReader):
            bands = self.source.array[(slice(None), *window.toslices())][list(self.source.band_indices)]
            stored = np.ma.filled(np.asanyarray(bands).astype(np.float32), np.nan)
            return stored, np.ones(stored.shape[1:], bool)
        return self.source.read(window)

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        source = self.source.with_bands(band_indices)
        return _StoredValueReader(*source.header, source)


@dataclass(frozen=True, eq=False, repr=False)
class _DecodedValueReader(Reader):
    """Physical values, valid everywhere, with NaN for missing values."""

    bands: DatedBands

    def read(self, window: Window) -> MaskedValues:
        return np.array(list(self.bands.iter_planes(window))), np.ones((window.height, window.width), bool)


@dataclass(frozen=True, eq=False, repr=False)
class _NdviReader(PixelwiseReader):
    """The NDVI of a source with a red and a near-infrared band."""

    def read(self, window: Window) -> MaskedValues:
        (red, nir), valid = self.source.read(window)
        with np.errstate(all="ignore"):  # nodata sentinels overflow
            return compute_ndvi({"red": red, "nir": nir})[None], valid
