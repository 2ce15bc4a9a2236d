"""Every use that core makes of GDAL's Python bindings, as functions on built-in values.

QGIS has the bindings, which read vector files and the raster formats that rasterio's wheel lacks. A subprocess
has none, so it delegates these functions to QGIS. Each raises RuntimeError with GDAL's message if it fails.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar, cast

if TYPE_CHECKING:
    from osgeo.gdal import Band, Dataset

Function = TypeVar("Function", bound=Callable[..., object])
PixelWindow = tuple[int, int, int, int]  # column offset, row offset, width and height

LOCAL_FUNCTIONS: dict[str, Callable[..., object]] = {}  # by name; these are never delegated
_call_remote: Callable[..., object] | None = None


def delegate_calls(call_remote: Callable[..., object]) -> None:
    """Execute the functions of this module with `call_remote(name, *arguments)` from now on."""
    global _call_remote
    _call_remote = call_remote


def is_available() -> bool:
    """Return whether the bindings are installed, here or in the process that calls are delegated to."""
    return _call_remote is not None or find_spec("osgeo") is not None


def _make_delegable(function: Function) -> Function:
    LOCAL_FUNCTIONS[function.__name__] = function

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        return _call_remote(function.__name__, *arguments) if _call_remote else function(*arguments)

    return cast(Function, call)


@_make_delegable
def identify_driver(path: str, /) -> str | None:
    """Return the short name of the driver that recognises a file, if any."""
    from osgeo import gdal

    driver = gdal.IdentifyDriver(path)
    return None if driver is None else driver.ShortName


@_make_delegable
def list_subdatasets(path: str, open_options: Mapping[str, str], /) -> list[str]:
    """Return the paths of a raster's subdatasets, or an empty list if it has bands."""
    dataset = _open_raster(path, open_options)
    return [] if dataset.RasterCount else [name for name, _ in dataset.GetSubDatasets()]


@_make_delegable
def describe_as_vrt(path: str, open_options: Mapping[str, str], /) -> str:
    """Return the XML of a VRT with the grid, the bands and the metadata of a raster."""
    from osgeo import gdal

    dataset = _open_raster(path, open_options)
    return gdal.Translate("", dataset, format="VRT").GetMetadata("xml:VRT")[0]


@_make_delegable
def read_bands(
    path: str, open_options: Mapping[str, str], band_numbers: Sequence[int], window: PixelWindow, /
) -> list[tuple[bytes, bytes | None]]:
    """Return the pixels of a window for each band, with those of its per-dataset mask if it has one.

    They are bytes, as the bindings' array interface may have been built for another version of numpy.
    """
    from osgeo import gdal

    def read_band(band: Band) -> bytes:
        content = band.ReadRaster(*window)
        if content is None:
            raise RuntimeError(gdal.GetLastErrorMsg())
        return content

    dataset = _open_raster(path, open_options)
    return [
        (
            read_band(band),
            read_band(band.GetMaskBand()) if band.GetMaskFlags() & gdal.GMF_PER_DATASET else None,
        )
        for band in map(dataset.GetRasterBand, band_numbers)
    ]


@_make_delegable
def list_vector_layers(path: str, /) -> list[str]:
    """Return the names of the layers of a vector file."""
    dataset = _open_vector(path)
    return [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]


@_make_delegable
def read_vector_layer(path: str, layer_name: str, /) -> tuple[list[dict[str, object]], str | None]:
    """Return the GeoJSON-like features of a layer, with curves linearised, and its CRS as WKT."""
    dataset = _open_vector(path)
    layer, items = dataset.GetLayerByName(layer_name), []
    for feature in layer:
        shape = feature.GetGeometryRef()
        geometry = json.loads(shape.GetLinearGeometry().ExportToJson()) if shape else None
        items.append({"id": feature.GetFID(), "geometry": geometry, "properties": feature.items()})
    return items, layer.GetSpatialRef() and layer.GetSpatialRef().ExportToWkt()


def _open_raster(path: str, open_options: Mapping[str, str]) -> Dataset:
    from osgeo import gdal

    options = [f"{key}={value}" for key, value in open_options.items()]
    return _check_dataset(gdal.OpenEx(path, gdal.OF_RASTER, open_options=options))


def _open_vector(path: str) -> Dataset:
    from osgeo import gdal

    return _check_dataset(gdal.OpenEx(path, gdal.OF_VECTOR))


def _check_dataset(dataset: Dataset | None) -> Dataset:
    """Raise for None, which the bindings return unless some plugin has called `gdal.UseExceptions`."""
    from osgeo import gdal

    if dataset is None:
        raise RuntimeError(gdal.GetLastErrorMsg())
    return dataset
