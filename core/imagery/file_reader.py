"""Reading raster files with rasterio."""

from __future__ import annotations

import html
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import ColorInterp, Interleaving, MaskFlags
from rasterio.transform import Affine
from rasterio.windows import Window

from ..base.feedback import Feedback
from ..base.limits import MAX_BANDS
from ..i18n import tr
from ..numerics.low_discrepancy import make_low_discrepancy_order
from ..raster.alignment import MaskedValues, compose_transforms
from ..raster.grid import Grid
from ..raster.source import RUN_CACHES, RasterSource
from .reader import Reader, Storage, select_items
from .stored_raster import (
    MAX_VALID_MAGNITUDE,
    BandInfo,
    StoredRaster,
    ValueRanges,
    compute_valid_mask,
    make_band_names,
)

_SEQUENTIAL_DRIVERS = ("JPEG", "PNG", "GIF", "BIGGIF", "WEBP", "AAIGrid", "XYZ")
_MAX_CACHED_BLOCK_VALUE_COUNT = 2**22
_VRT_SOURCE_PATTERN = re.compile(
    r'relativeToVRT="(?P<relative>\d)"[^>]*>(?P<path>[^<]+)<.*?<SourceBand>(?P<band>\d+)', re.DOTALL
)
_BAND_FILE_PATTERN = re.compile(r"(?<![A-Za-z\d])((?:S[RT]_)?B\d\d?A?|QA_PIXEL|SCL|Fmask)(?:_\d0m)?\.\w+$")


@dataclass(frozen=True, eq=False, repr=False)
class FileReader(Reader):
    """The stored values of selected bands of a file.

    Attributes
    ----------
    band_numbers : tuple of int
        One-based number of each band in the file.
    nodata_ranges : tuple of ValueRanges
        Nodata values of each band.
    mask_band_numbers : tuple of int
        For each band, the number of the band whose GDAL mask must be read, or 0 for none.
    alpha_band_number : int or None
        The band that masks the others, unless it is itself selected.
    is_sequential : bool
        Whether the file can only be decoded from its start.
    interleaved_block_shape : (band_count, height, width) or None
        Block shape of a pixel-interleaved GeoTIFF.
    """

    source: RasterSource
    band_numbers: tuple[int, ...]
    dtypes: tuple[str, ...]
    nodata_ranges: tuple[ValueRanges, ...]
    mask_band_numbers: tuple[int, ...]
    alpha_band_number: int | None
    is_sequential: bool
    interleaved_block_shape: tuple[int, int, int] | None = None

    def read(self, window: Window) -> MaskedValues:
        """Read the stored values, which are invalid where they are nodata or the file masks them."""
        with self.source.open() as dataset:
            values, file_mask = self._read_dataset(dataset, window)
        valid = compute_valid_mask(values, self.nodata_ranges)
        return values, valid if file_mask is None else valid & file_mask

    def with_bands(self, band_indices: Sequence[int]) -> FileReader:
        """Return a reader that reads only the bands at `band_indices` from the file."""
        return replace(
            self,
            band_names=select_items(self.band_names, band_indices),
            band_numbers=select_items(self.band_numbers, band_indices),
            dtypes=select_items(self.dtypes, band_indices),
            nodata_ranges=select_items(self.nodata_ranges, band_indices),
            mask_band_numbers=select_items(self.mask_band_numbers, band_indices),
        )

    def _select_overview(self, factor: float) -> Reader:
        grid, source = self.grid, self.source
        with source.open() as dataset:
            decimations = dataset.overviews(self.band_numbers[0])
        levels = [level for level, decimation in enumerate(decimations) if decimation <= factor * 1.01]
        if not levels or "OVERVIEW_LEVEL" in source.open_options:
            return self
        source = replace(source, open_options={**source.open_options, "OVERVIEW_LEVEL": str(levels[-1])})
        with source.open() as dataset:
            height, width = dataset.shape
        transform = compose_transforms(grid.transform, Affine.scale(grid.width / width, grid.height / height))
        return replace(self, source=source, grid=Grid(width, height, transform, grid.crs))

    def split_scaling(self) -> tuple[Reader, np.ndarray, np.ndarray]:
        """Return the identity scaling, and a reader that skips a local GeoTIFF's georeferencing.

        The grid is already known, and parsing the CRS is most of the cost of opening the file.
        """
        reader, scales, offsets = super().split_scaling()
        if not self.storage.is_remote and self.source.path.lower().endswith(".tif"):
            open_options = {**self.source.open_options, "GEOREF_SOURCES": "NONE"}
            reader = replace(self, source=replace(self.source, open_options=open_options))
        return reader, scales, offsets

    def copy_to_tiled_file(self, path: Path, feedback: Feedback) -> FileReader:
        """Copy the bands to a tiled GeoTIFF, with their mask as an extra band, and return its reader."""
        band_count, grid, dtype = len(self.band_numbers), self.grid, np.result_type(*self.dtypes).name
        block_height = 16 if grid.width * band_count > 100_000 else 64
        layout = {"tiled": True, "blockxsize": 256, "blockysize": block_height, "interleave": "band"}
        profile = {"width": grid.width, "height": grid.height, "count": band_count + 1, "dtype": dtype}
        with (
            self.source.open() as dataset,
            rasterio.open(path, "w", driver="GTiff", **profile, **layout) as destination,
        ):
            for top in range(0, grid.height, block_height):
                feedback.set_progress(top / grid.height)
                window = Window(0, top, grid.width, min(block_height, grid.height - top))
                values, file_mask = self._read_dataset(dataset, window)
                mask = np.ones_like(values[0]) if file_mask is None else file_mask
                if self.alpha_band_number in self.band_numbers:
                    mask = mask * (values[self.band_numbers.index(self.alpha_band_number)] > 0)
                destination.write(np.concatenate([values, mask[None]]), window=window)
        return replace(
            self,
            storage=Storage(self.storage.is_8_bit, is_local=True),
            source=RasterSource(str(path)),
            band_numbers=tuple(range(1, band_count + 1)),
            dtypes=(dtype,) * band_count,
            mask_band_numbers=(0,) * band_count,
            alpha_band_number=band_count + 1,
            is_sequential=False,
            interleaved_block_shape=None,
        )

    def _read_dataset(
        self, dataset: rasterio.DatasetReader, window: Window
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Read the stored values and the intersection of the file's masks, or None if it has no mask."""
        block_cache = RUN_CACHES.memory_blocks
        if len(set(self.dtypes)) > 1:
            values = np.stack([dataset.read(number, window=window) for number in self.band_numbers])
        elif block_cache and self._should_cache_blocks(dataset, window):
            shapes = dataset.block_shapes[0], dataset.shape
            values = block_cache.read(
                self, window, shapes, lambda block: dataset.read(self.band_numbers, window=block)
            )
        else:
            values = dataset.read(self.band_numbers, window=window)
        masks = [dataset.read_masks(number, window=window) for number in set(self.mask_band_numbers) - {0}]
        if self.alpha_band_number and self.alpha_band_number not in self.band_numbers:
            masks.append(dataset.read(self.alpha_band_number, window=window))
        return values, np.logical_and.reduce(masks) if masks else None

    def _should_cache_blocks(self, dataset: rasterio.DatasetReader, window: Window) -> bool:
        """Detect a tile with a halo, which shares four or more compressed blocks with its neighbours."""
        block_size = self.storage.block_size
        return (
            all(block_size < length < 2 * block_size for length in (window.width, window.height))
            and len(self.band_numbers) * block_size**2 <= _MAX_CACHED_BLOCK_VALUE_COUNT
            and not self.storage.is_remote
            and dataset.driver == "GTiff"
            and dataset.compression is not None
        )


def describe_file(source: RasterSource, dataset: rasterio.DatasetReader, is_local: bool) -> StoredRaster:
    """Return a reader of all bands of an open file, with the metadata that the file declares.

    Parameters
    ----------
    source : RasterSource
        The source from which `dataset` was opened.
    is_local : bool
        Whether the file is inaccessible to the workers of a cluster.
    """
    _check_file_size(source, dataset)
    alpha_band_numbers = _find_alpha_bands(dataset)
    dtypes = tuple(dtype.replace("complex_int16", "complex64") for dtype in dataset.dtypes)
    bands = tuple(
        BandInfo(
            number=number,
            dtype=dtype,
            scale=scale,
            offset=offset,
            is_alpha=number in alpha_band_numbers,
            palette=dataset.colormap(number) if interpretation == ColorInterp.palette else {},
            tags=dataset.tags(number),
        )
        for number, dtype, scale, offset, interpretation in zip(
            dataset.indexes, dtypes, dataset.scales, dataset.offsets, dataset.colorinterp
        )
    )
    mask_flags, nodata_values = dataset.mask_flag_enums, dataset.nodatavals
    mask_band_numbers = [number if _needs_mask(flags) else 0 for number, flags in enumerate(mask_flags, 1)]
    if mask_band_numbers[0] and MaskFlags.per_dataset in mask_flags[0]:
        mask_band_numbers = [1] * dataset.count
        if MaskFlags.nodata in mask_flags[0]:  # a PNG's single transparent colour
            nodata_values = [None] * dataset.count
    block_height, block_width = dataset.block_shapes[0]
    is_interleaved = dataset.driver == "GTiff" and dataset.interleaving == Interleaving.pixel
    reader = FileReader(
        name=source.name,
        grid=Grid.from_dataset(dataset, source.crs or _infer_crs(dataset)),
        band_names=make_band_names(_read_band_descriptions(source, dataset)),
        storage=Storage(
            is_8_bit=set(dtypes) == {"uint8"},
            is_striped=block_width >= dataset.width and block_height < 256,
            block_size=min(block_height, block_width),
            is_local=is_local,
            is_remote=source.is_remote,
        ),
        source=source,
        band_numbers=tuple(dataset.indexes),
        dtypes=dtypes,
        nodata_ranges=tuple(
            _resolve_nodata_ranges(source, number, nodata) for number, nodata in enumerate(nodata_values, 1)
        ),
        mask_band_numbers=tuple(mask_band_numbers),
        alpha_band_number=alpha_band_numbers[0] if alpha_band_numbers else None,
        is_sequential=_is_sequential(source, dataset),
        interleaved_block_shape=(dataset.count, block_height, block_width) if is_interleaved else None,
    )
    is_lossy = dataset.driver == "JPEG" or "JPEG" in dataset.tags(ns="IMAGE_STRUCTURE").get("COMPRESSION", "")
    declares_nodata = any(reader.nodata_ranges) or any(mask_band_numbers) or bool(alpha_band_numbers)
    return StoredRaster(reader, bands, dataset.tags(), is_lossy=is_lossy, declares_nodata=declares_nodata)


def _infer_crs(dataset: rasterio.DatasetReader) -> str | None:
    """Assume WGS 84 for a netCDF file that has longitudes and latitudes but no datum."""
    units = {value for key, value in dataset.tags().items() if key.endswith("#units")}
    return "EPSG:4326" if not dataset.crs and {"degrees_east", "degrees_north"} <= units else None


def _is_sequential(source: RasterSource, dataset: rasterio.DatasetReader) -> bool:
    block_height, block_width = dataset.block_shapes[0]
    return (
        (dataset.driver == "GTiff" and block_height == 1 and not _has_second_strip(dataset))
        or dataset.driver in _SEQUENTIAL_DRIVERS
        or block_height * block_width > 4096**2
        or source.path.startswith(("/vsizip", "/vsigzip", "zip:"))
    )


def _has_second_strip(dataset: rasterio.DatasetReader) -> bool:
    return dataset.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", bidx=1) is not None


def _resolve_nodata_ranges(source: RasterSource, band_number: int, file_nodata: float | None) -> ValueRanges:
    """Combine the user's nodata ranges for a band with the file's nodata value, unless that is disabled."""
    ranges = tuple(source.nodata.get(band_number, ()))
    if (
        file_nodata is not None
        and abs(file_nodata) < MAX_VALID_MAGNITUDE
        and band_number not in source.ignored_nodata_bands
    ):
        return (*ranges, (file_nodata, file_nodata))
    return ranges


def _needs_mask(flags: Sequence[MaskFlags]) -> bool:
    """Determine whether a band's GDAL mask adds anything to its nodata value and the alpha band."""
    is_nodata_only = list(flags) == [MaskFlags.nodata]
    return not (is_nodata_only or MaskFlags.all_valid in flags or MaskFlags.alpha in flags)


def _check_file_size(source: RasterSource, dataset: rasterio.DatasetReader) -> None:
    """Reject a truncated ENVI file, which GDAL would silently pad with zeros."""
    if dataset.driver == "ENVI" and os.path.isfile(source.path):
        expected_size = dataset.width * dataset.height * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        is_compressed = dataset.tags(ns="ENVI").get("file_compression") == "1"
        if os.path.getsize(source.path) < expected_size and not is_compressed:
            raise source.make_read_error(tr("it is smaller than its header declares"))


def _find_alpha_bands(dataset: rasterio.DatasetReader) -> list[int]:
    """Return the numbers of the bands that are marked as alpha, unless their values resemble imagery.

    GDAL marks the near-infrared band of any four-band Byte image as alpha.
    """
    marked_numbers = [
        number
        for number, interpretation in enumerate(dataset.colorinterp, 1)
        if interpretation == ColorInterp.alpha
    ]
    if not marked_numbers or dataset.driver not in ("GTiff", "VRT"):
        return marked_numbers
    samples = np.empty(0)
    for row in make_low_discrepancy_order(dataset.height)[:64].tolist():
        first_band, alpha = dataset.read([1, marked_numbers[0]], window=Window(0, row, dataset.width, 1))
        has_data = (first_band > 0) & (first_band < 255) & ((alpha > 0) | (first_band != first_band[0, 0]))
        samples = np.append(samples, alpha[has_data])
        if len(samples) > 4000:
            break
    is_translucent = (samples > 0) & (samples < 255)
    return [] if len(np.unique(samples)) > 8 and is_translucent.mean() > 0.5 else marked_numbers


def _read_band_descriptions(source: RasterSource, dataset: rasterio.DatasetReader) -> Sequence[str | None]:
    """Return the band descriptions. A VRT loses them, so recover them from its sources or their file names."""
    if dataset.driver != "VRT" or any(dataset.descriptions) or dataset.count > MAX_BANDS:
        return dataset.descriptions
    descriptions: list[str | None] = []
    descriptions_by_path: dict[str, Sequence[str | None]] = {}
    for number in dataset.indexes:
        match = _VRT_SOURCE_PATTERN.search(dataset.tags(number, ns="vrt_sources").get("source_0", ""))
        if not match:
            return dataset.descriptions
        path = html.unescape(match["path"])
        path = os.path.join(os.path.dirname(source.path), path) if match["relative"] == "1" else path
        if path not in descriptions_by_path:
            with replace(source, path=path, open_options={}).open() as tile:
                name_match = _BAND_FILE_PATTERN.search(RasterSource(path).name) if tile.count == 1 else None
                fallback = name_match[1] if name_match else None
                descriptions_by_path[path] = [description or fallback for description in tile.descriptions]
        descriptions.append(dict(enumerate(descriptions_by_path[path], 1)).get(int(match["band"])))
    return descriptions if len(set(descriptions)) == len(descriptions) else dataset.descriptions
