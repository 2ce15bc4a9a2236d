"""Reading with QGIS's GDAL, for formats that rasterio's wheel lacks, such as ECW, MrSID and HDF4."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import rasterio
from rasterio.windows import Window

from ..base import gdal_bindings
from ..base.errors import TerraSiftError
from ..raster.alignment import MaskedValues
from ..raster.source import RasterSource
from .file_reader import FileReader, describe_file
from .reader import Reader
from .stored_raster import StoredRaster, compute_valid_mask


@dataclass(frozen=True, eq=False, repr=False)
class _GdalReader(FileReader):
    def read(self, window: Window) -> MaskedValues:
        source, shape = self.source, (window.height, window.width)
        with _convert_gdal_errors(source):
            bands = gdal_bindings.read_bands(
                source.path, source.open_options, self.band_numbers, window.flatten()
            )
        values = np.stack(
            [np.frombuffer(content, dtype).reshape(shape) for (content, _), dtype in zip(bands, self.dtypes)]
        )
        valid = compute_valid_mask(values, self.nodata_ranges)
        for _, mask in bands:
            if mask is not None:
                valid &= np.frombuffer(mask, np.uint8).reshape(shape) > 0
        return values, valid

    def to_overview(self, factor: float) -> Reader:
        return self


def needs_gdal_bindings(source: RasterSource) -> bool:
    """Return whether GDAL's bindings are available and recognise a local file that rasterio has no driver for."""
    if source.is_remote or not gdal_bindings.is_available():
        return False
    driver_name = gdal_bindings.identify_driver(source.path)
    with rasterio.Env() as environment:
        return driver_name is not None and driver_name not in environment.drivers()


def list_gdal_subdatasets(source: RasterSource) -> list[str]:
    """Return the paths of a file's subdatasets, read with the bindings; an empty list if it has bands."""
    with _convert_gdal_errors(source):
        return gdal_bindings.list_subdatasets(source.path, source.open_options)


def list_subdatasets(source: RasterSource) -> list[str]:
    """Return the paths of a file's subdatasets, read with either GDAL; an empty list if it has bands."""
    try:
        with source.open() as dataset:
            return [] if dataset.count else dataset.subdatasets
    except TerraSiftError:
        if not needs_gdal_bindings(source):
            raise
    return list_gdal_subdatasets(source)


def get_variable_name(path: str) -> str:
    """Return the name of the variable in the path of a subdataset."""
    return path.rsplit(":", 1)[-1].strip('/"')


def describe_gdal_file(source: RasterSource) -> StoredRaster:
    """Return a raster whose pixels the bindings read. rasterio reads its metadata from a VRT with no sources."""
    with _convert_gdal_errors(source):
        vrt = gdal_bindings.describe_as_vrt(source.path, source.open_options)
    with rasterio.open(re.sub(r"<(Simple|Complex)Source.*?</\1Source>", "", vrt, flags=re.DOTALL)) as dataset:
        raster = describe_file(source, dataset, is_local=True)
    return replace(raster, reader=_GdalReader(**vars(raster.reader)))


@contextmanager
def _convert_gdal_errors(source: RasterSource) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise source.make_read_error(str(error)) from None
