"""The accepted types of raster input, and their conversion to a `StoredRaster`."""

from __future__ import annotations

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, Union, cast

import numpy as np
from rasterio.io import DatasetReaderBase
from rasterio.vrt import WarpedVRT

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..imagery.array_reader import describe_array, describe_dataset, describe_xarray
from ..imagery.band_selection import find_band_indices
from ..imagery.file_reader import FileReader, describe_file
from ..imagery.gdal_reader import (
    describe_gdal_file,
    get_variable_name,
    list_gdal_subdatasets,
    needs_gdal_bindings,
)
from ..imagery.netcdf_axes import apply_cf_axes
from ..imagery.reader import Reader
from ..imagery.stored_raster import BandInfo, StoredRaster
from ..imagery.views import stack_readers
from ..raster.source import PathLike, RasterSource
from .run import Run

if TYPE_CHECKING:
    import xarray

_COPY_THRESHOLD_PIXELS = 2048**2


class RasterioDataset(Protocol):
    """An open rasterio dataset, including a `WarpedVRT`."""

    @property
    def indexes(self) -> Sequence[int]: ...

    @property
    def block_shapes(self) -> Sequence[tuple[int, int]]: ...


class GdalDataset(Protocol):
    """An open `osgeo.gdal.Dataset`."""

    def GetDescription(self) -> str:
        """Return the path of the dataset."""


class XarrayObject(Protocol):
    """An xarray `DataArray` or `Dataset`."""

    @property
    def coords(self) -> Mapping[Hashable, object]: ...

    @property
    def sizes(self) -> Mapping[Hashable, int]: ...


RasterLike = Union[
    PathLike, RasterSource, Reader, StoredRaster, np.ndarray, RasterioDataset, GdalDataset, XarrayObject
]


def get_raster_source(raster: RasterLike) -> RasterSource | None:
    """Return the file of a raster, or None if it exists only in memory."""
    if isinstance(raster, (str, os.PathLike, RasterSource)):
        return RasterSource.from_path(raster)
    if isinstance(raster, DatasetReaderBase) and raster.mode == "r" and not isinstance(raster, WarpedVRT):
        open_options = {key: value for key, value in raster.options.items() if key.isupper()}
        return replace(RasterSource.from_path(raster.name), open_options=open_options)
    get_gdal_path = getattr(raster, "GetDescription", None)
    return RasterSource.from_path(get_gdal_path()) if get_gdal_path else None


def open_raster(
    raster: RasterLike, run: Run, variables: Sequence[int | str] = (), is_class_map: bool = False
) -> StoredRaster:
    """Open all bands of a raster, with their stored values.

    Parameters
    ----------
    variables : sequence of int or str
        For a netCDF or HDF file, the numbers or names of the variables to open as bands; by default, all.
        They must have the same grid.
    is_class_map : bool
        For such a file, default to the one variable that names its classes.
    """
    if source := get_raster_source(raster):
        try:
            if is_class_map and not variables:
                return _open_file(source, _find_class_variable(source), run)
            return _open_file(source, variables, run)
        except TerraSiftError:
            if not needs_gdal_bindings(source):
                raise
        return _open_with_gdal_bindings(source, variables, run)
    if isinstance(raster, StoredRaster):
        return raster
    if isinstance(raster, Reader):
        band_numbers = range(1, len(raster.band_names) + 1)
        return StoredRaster(raster, tuple(BandInfo(number, "float32") for number in band_numbers))
    if isinstance(raster, np.ndarray):
        return describe_array(raster)
    if isinstance(raster, DatasetReaderBase):
        return describe_dataset(raster)
    if hasattr(raster, "coords") and hasattr(raster, "dims"):
        return describe_xarray(cast("xarray.DataArray | xarray.Dataset", raster))
    raise TerraSiftError(
        tr(
            "A raster must be a path, an open dataset, an xarray or a numpy array, not {type_name}.",
            type_name=type(raster).__name__,
        )
    )


def _open_file(source: RasterSource, variables: Sequence[int | str], run: Run) -> StoredRaster:
    with source.open() as dataset:
        run.staging.register_inputs(dataset.files)
        if not dataset.count:
            return _open_variables(source, dataset.subdatasets, variables, run)
        raster = describe_file(source, dataset, run.staging.is_private(source.path))
        if dataset.driver == "netCDF":
            raster = apply_cf_axes(raster, dataset)
    reader = raster.reader
    is_large = reader.grid.width * reader.grid.height > _COPY_THRESHOLD_PIXELS
    if is_large and isinstance(reader, FileReader) and reader.is_sequential and not run.scheduler:
        # Otherwise each tile of a JPEG or PNG would be decoded from the start of the file.
        path = run.staging.make_scratch_path("copy.tif")
        return replace(raster, reader=reader.copy_to_tiled_file(path, run.without_progress.feedback))
    return raster


def _open_with_gdal_bindings(source: RasterSource, variables: Sequence[int | str], run: Run) -> StoredRaster:
    run.staging.register_inputs([source.path])
    paths = list_gdal_subdatasets(source)
    return _open_variables(source, paths, variables, run) if paths else describe_gdal_file(source)


def _find_class_variable(source: RasterSource) -> list[int]:
    """Return the number of the variable with the most `flag_meanings`, in a list that is empty if none has any.

    Products such as ESA CCI's also name their quality flags, but have more classes than flags.
    """
    with source.open() as dataset:
        paths = () if dataset.count else dataset.subdatasets
    name_counts = []
    for path in paths:
        with replace(source, path=path).open() as variable:
            name_counts.append(len(variable.tags(1).get("flag_meanings", "").split()))
    return [name_counts.index(max(name_counts)) + 1] if any(name_counts) else []


def _open_variables(
    source: RasterSource, paths: Sequence[str], variables: Sequence[int | str], run: Run
) -> StoredRaster:
    """Stack the requested subdatasets as bands, each numbered by its position in the file."""
    names = list(map(get_variable_name, paths))
    indices = find_band_indices(variables, names, source.name) or range(len(paths))
    rasters = {index: open_raster(replace(source, path=paths[index]), run) for index in indices}
    band_counts = {len(raster.bands) for raster in rasters.values()}
    if band_counts != {1} or len({raster.reader.grid.window for raster in rasters.values()}) != 1:
        raise TerraSiftError(
            tr(
                "{name} contains several rasters; choose one of: {paths}.",
                name=source.name,
                paths=", ".join(paths[:20]),
            )
        )
    first = rasters[indices[0]]
    stack = stack_readers([raster.reader for raster in rasters.values()], first.reader.grid)
    return replace(
        first,
        reader=replace(stack, name=source.name, band_names=tuple(names[index] for index in rasters)),
        bands=tuple(replace(raster.bands[0], number=index + 1) for index, raster in rasters.items()),
    )
