"""Reading in-memory rasters: numpy arrays, xarray objects and rasterio datasets that have no file."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..raster.alignment import MaskedValues
from ..raster.grid import Grid
from .dates import DATE_TAG
from .reader import Reader, Storage, select_items
from .stored_raster import BandInfo, StoredRaster, ValueRanges, compute_valid_mask, make_band_names

if TYPE_CHECKING:
    import xarray
    from rasterio.io import DatasetReaderBase

DuckArray = Any  # a numpy array, or a lazy array with the same indexing interface, such as Dask's
Attributes = Mapping[Any, Any]  # xarray attributes or GDAL tags

_X_DIMENSIONS, _Y_DIMENSIONS = ("x", "lon", "longitude"), ("y", "lat", "latitude")


@dataclass(frozen=True, eq=False, repr=False)
class ArrayReader(Reader):
    """Selected bands of a (band_count, height, width) array. A lazy array is computed one window at a time."""

    array: DuckArray
    band_indices: tuple[int, ...]
    nodata_ranges: ValueRanges

    def read(self, window: Window) -> MaskedValues:
        """Read the stored values, which are invalid where they are nodata or the array masks them."""
        block = self.array[(slice(None), *window.toslices())][list(self.band_indices)]
        values = np.asarray(block)
        values = np.ascontiguousarray(values, _get_supported_dtype(values.dtype))
        valid = compute_valid_mask(values, [self.nodata_ranges] * len(values))
        if np.ma.isMaskedArray(block):
            valid &= ~np.ma.getmaskarray(block).any(axis=0)
        return values, valid

    def with_bands(self, band_indices: Sequence[int]) -> Reader:
        """Return a reader of the bands at `band_indices`, which shares the array."""
        return replace(
            self,
            band_names=select_items(self.band_names, band_indices),
            band_indices=select_items(self.band_indices, band_indices),
        )


def describe_array(array: np.ndarray) -> StoredRaster:
    """Wrap a 2-D or 3-D array as a raster without georeferencing.

    The band axis is the shorter of the first axis (rasterio's order) and the last (image order).
    """
    if array.ndim == 3 and array.shape[2] < array.shape[0]:
        array = array.transpose(2, 0, 1)
    array = _ensure_band_axis(array)
    grid = Grid(array.shape[2], array.shape[1])
    return _build_raster(tr("the array"), array, grid, descriptions=[None] * len(array), attributes={})


def describe_xarray(cube: xarray.DataArray | xarray.Dataset) -> StoredRaster:
    """Wrap a DataArray, or a Dataset whose variables are the bands, georeferenced by its coordinates."""
    import xarray

    data = _stack_variables(cube) if isinstance(cube, xarray.Dataset) else cube
    x_dimension = next((name for name in data.dims if name in _X_DIMENSIONS), data.dims[-1])
    y_dimension = next((name for name in data.dims if name in _Y_DIMENSIONS), data.dims[-2 % data.ndim])
    data = data.squeeze(
        [name for name in data.dims if data.sizes[name] == 1 and name not in (x_dimension, y_dimension)]
    )
    data = data.transpose(..., y_dimension, x_dimension) if data.ndim > 1 else data
    array = _ensure_band_axis(data.variable.data)
    transform = _derive_transform(data, x_dimension, y_dimension)
    grid = Grid(array.shape[2], array.shape[1], transform, _find_crs(data, x_dimension))
    attributes = dict(data.attrs)
    if "time" in data.coords and not data["time"].ndim:
        attributes[DATE_TAG] = str(data["time"].values)
    name = str(data.name or tr("the array"))
    return _build_raster(name, array, grid, descriptions=_get_band_labels(data), attributes=attributes)


def describe_dataset(dataset: DatasetReaderBase) -> StoredRaster:
    """Load an open rasterio dataset that cannot be reopened by name, such as a WarpedVRT, into memory."""
    raster = _build_raster(
        tr("the array"),
        dataset.read(masked=True),
        Grid.from_dataset(dataset),
        descriptions=dataset.descriptions,
        attributes=dataset.tags(),
    )
    bands = tuple(
        replace(band, scale=scale, offset=offset, is_alpha=interpretation.name == "alpha")
        for band, scale, offset, interpretation in zip(
            raster.bands, dataset.scales, dataset.offsets, dataset.colorinterp
        )
    )
    return replace(raster, bands=bands)


def _stack_variables(dataset: xarray.Dataset) -> xarray.DataArray:
    """Stack the variables as bands, retaining the attributes that all of them share."""
    variables = [variable for variable in dataset.data_vars.values() if variable.ndim >= 2]
    if len(variables) == 1 and variables[0].ndim > 2:  # its bands are dates
        grid_mappings = [name for name in dataset.data_vars if name != variables[0].name]
        return dataset.set_coords(grid_mappings)[variables[0].name].assign_attrs(
            {**dataset.attrs, **variables[0].attrs}
        )
    common_attributes = {
        key: value
        for key, value in (variables[0].attrs.items() if variables else ())
        if all(np.array_equal(variable.attrs.get(key), value) for variable in variables)  # type: ignore[arg-type]
    }
    grid_mappings = [name for name, variable in dataset.data_vars.items() if not variable.ndim]
    return (
        dataset.set_coords(grid_mappings)
        .to_array("variable")
        .assign_attrs({**dataset.attrs, **common_attributes, "long_name": None})
    )


def _build_raster(
    name: str, array: DuckArray, grid: Grid, *, descriptions: Sequence[object], attributes: Attributes
) -> StoredRaster:
    """Build a raster whose nodata, scale and offset come from CF attributes."""
    dtype, band_count = _get_supported_dtype(array.dtype), len(array)
    nodata = [float(attributes[key]) for key in ("_FillValue", "nodata") if attributes.get(key) is not None]
    reader = ArrayReader(
        name=name,
        grid=grid,
        band_names=make_band_names(descriptions),
        storage=Storage(is_8_bit=dtype == "uint8", is_local=True),
        array=array,
        band_indices=tuple(range(band_count)),
        nodata_ranges=tuple((value, value) for value in nodata if np.isfinite(value)),
    )
    tags = {str(key): " ".join(map(str, np.ravel(value))) for key, value in attributes.items()}
    scale, offset = float(attributes.get("scale_factor", 1)), float(attributes.get("add_offset", 0))
    bands = tuple(BandInfo(number, dtype, scale, offset, tags=tags) for number in range(1, band_count + 1))
    return StoredRaster(reader, bands, tags)


def _ensure_band_axis(array: DuckArray) -> DuckArray:
    if array.ndim not in (2, 3) or array.dtype.kind not in "biufc" or not array.size:
        raise TerraSiftError(
            tr(
                "An array of {dtype} with shape {shape} is not an image; expected a non-empty numeric array of "
                "shape (rows, columns) or (bands, rows, columns).",
                dtype=array.dtype,
                shape=tuple(array.shape),
            )
        )
    return array[None] if array.ndim == 2 else array


def _get_supported_dtype(dtype: np.dtype) -> str:
    return {"bool": "uint8", "float16": "float32"}.get(dtype.name, dtype.name)


def _get_band_labels(data: xarray.DataArray) -> Sequence[object]:
    """Return a label or None for each band. rioxarray stores names in `long_name` and numbers bands from 1."""
    band_count = len(data) if data.ndim == 3 else 1
    labels = data[data.dims[0]].values if data.ndim == 3 else np.ravel(data.coords.get("band", 1))
    if labels.dtype.kind == "M":
        return np.datetime_as_string(labels, "D").tolist()
    if labels.dtype.kind in "OUS":
        return labels.tolist()
    long_names = np.ravel(data.attrs.get("long_name") or [None] * band_count).tolist()
    if (
        "band" in data.coords
        and labels.dtype.kind in "iu"
        and 1 <= labels.min() <= labels.max() <= len(long_names)
    ):
        return [long_names[number - 1] for number in labels.tolist()]
    return long_names if len(long_names) == band_count else [None] * band_count


def _derive_transform(data: xarray.DataArray, x_dimension: Hashable, y_dimension: Hashable) -> Affine | None:
    """Derive the transform from the pixel centre coordinates, which remain correct after slicing."""
    if x_dimension not in data.coords or y_dimension not in data.coords or min(data.shape[-2:]) < 2:
        return None
    xs, ys = (np.asarray(data[name], float) for name in (x_dimension, y_dimension))
    x_step, y_step = ((axis[-1] - axis[0]) / (len(axis) - 1) for axis in (xs, ys))
    if not (
        np.allclose(np.diff(xs), x_step, rtol=0.05, atol=0)
        and np.allclose(np.diff(ys), y_step, rtol=0.05, atol=0)
    ):
        raise TerraSiftError(
            tr("The array's coordinates are not evenly spaced; resample it to a regular grid.")
        )
    transform = Affine(a=x_step, b=0, c=xs[0] - x_step / 2, d=0, e=y_step, f=ys[0] - y_step / 2)
    return None if transform.is_identity else transform


def _find_crs(data: xarray.DataArray, x_dimension: Hashable) -> str | None:
    """Return the WKT of the CRS recorded by CF, rioxarray, odc-stac or stackstac; WGS 84 for bare longitudes."""
    candidates = [
        coordinate.attrs.get(key) for coordinate in data.coords.values() for key in ("crs_wkt", "spatial_ref")
    ]
    candidates.append(data.attrs.get("crs"))
    if x_dimension in ("lon", "longitude"):
        candidates.append(4326)
    crs = next(filter(None, candidates), None)
    return CRS.from_user_input(crs).to_wkt() if crs else None
