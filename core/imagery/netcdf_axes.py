"""Georeferencing a netCDF variable by its CF coordinate variables, in any axis order.

GDAL takes the last two dimensions for y and x, whatever they are, and rejects coordinates whose spacing varies
by float32 rounding.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import rasterio
from rasterio.crs import CRS
from rasterio.env import GDALVersion
from rasterio.transform import Affine
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..raster.grid import Grid
from .file_reader import FileReader
from .reader import Reader
from .stored_raster import StoredRaster, make_band_names

_BAND_AXIS, _ROW_AXIS, _COLUMN_AXIS = range(3)  # of a GDAL dataset
MAX_SPACING_ERROR = 0.25  # pixels, between a coordinate and a regular grid


@dataclass(frozen=True, eq=False, repr=False)
class _TransposedReader(FileReader):
    """A north-up view of a variable.

    `file_axes` are the GDAL axes of its bands, rows and columns. `is_reversed` marks those that run backwards.
    """

    file_axes: tuple[int, ...] = (_BAND_AXIS, _ROW_AXIS, _COLUMN_AXIS)
    is_reversed: tuple[bool, ...] = (False, False, False)

    def _read_dataset(self, dataset: rasterio.DatasetReader, window: Window) -> tuple[np.ndarray, None]:
        requested = np.array(self.band_numbers) - 1, *(np.arange(*span) for span in window.toranges())
        lengths = dataset.count, *dataset.shape
        indices = {
            axis: lengths[axis] - 1 - positions if is_reversed else positions
            for axis, is_reversed, positions in zip(self.file_axes, self.is_reversed, requested)
        }
        bands, rows, columns = (indices[axis] for axis in range(3))
        spans = [(int(positions.min()), int(positions.max()) + 1) for positions in (rows, columns)]
        block = dataset.read((bands + 1).tolist(), window=Window.from_slices(*spans))
        block = block[:, rows - rows.min()][:, :, columns - columns.min()]
        return np.ascontiguousarray(block.transpose(self.file_axes)), None

    def _select_overview(self, factor: float) -> Reader:
        return self


def apply_cf_axes(raster: StoredRaster, dataset: rasterio.DatasetReader) -> StoredRaster:
    """Return a netCDF variable with a band for each time step, on the grid of its coordinate variables.

    It is returned unchanged if GDAL has georeferenced it correctly, or if it has no regular x and y coordinates.
    """
    reader, tags = raster.reader, raster.tags
    x_name = _find_axis(tags, "X", "degrees_east", "projection_x_coordinate")
    y_name = _find_axis(tags, "Y", "degrees_north", "projection_y_coordinate")
    band_axis_names = [name for name in tags.get("NETCDF_DIM_EXTRA", "").strip("{}").split(",") if name]
    if not (x_name and y_name and isinstance(reader, FileReader)) or len(band_axis_names) > 1:
        return raster

    def read_coordinates(name: str) -> np.ndarray:
        with replace(reader.source, path=f'NETCDF:"{dataset.files[0]}":{name}').open() as variable:
            return np.squeeze(variable.read(1)).astype(float) * variable.scales[0] + variable.offsets[0]

    time_name = next((key[: -len("#units")] for key, units in tags.items() if " since " in units), "")
    names = {*band_axis_names, x_name, y_name}
    if band_axis_names and len(names) == 2:  # GDAL's bands are x or y
        names.add(time_name)
    try:
        coordinates = {name: np.atleast_1d(read_coordinates(name)) for name in names}
    except TerraSiftError:  # not a coordinate variable
        return raster
    xs, ys = coordinates[x_name], coordinates[y_name]
    if any(axis.ndim > 1 for axis in coordinates.values()) or not (_is_regular(xs) and _is_regular(ys)):
        return raster
    plane = {name: axis for name, axis in coordinates.items() if name not in band_axis_names}
    column_name = _find_column_axis(plane, x_name, dataset, raster.name)
    if column_name is None or (column_name == x_name and y_name in plane and reader.grid.transform):
        return raster

    [row_name] = plane.keys() - {column_name}
    file_axes = {row_name: _ROW_AXIS, column_name: _COLUMN_AXIS}
    # GDAL reverses the rows, unless it has derived a transform from descending coordinates.
    is_flipped = not reader.grid.transform or plane[row_name][0] < plane[row_name][-1]
    layer_name = next(iter(names - {x_name, y_name}), "")
    is_backwards = {layer_name: False, y_name: ys[0] < ys[-1], x_name: xs[0] > xs[-1]}
    is_backwards[row_name] ^= is_flipped
    x_step, y_step = (np.ptp(axis) / (len(axis) - 1) for axis in (xs, ys))
    transform = Affine(a=x_step, b=0, c=xs.min() - x_step / 2, d=0, e=-y_step, f=ys.max() + y_step / 2)
    is_geographic = tags.get(f"{x_name}#units") == "degrees_east"
    crs = reader.source.crs or dataset.crs or (4326 if is_geographic else None)
    steps = coordinates[layer_name].tolist() if layer_name else [0]
    band, count = raster.bands[0], len(steps)
    band_tags = {key: value for key, value in band.tags.items() if not key.startswith("NETCDF_DIM_")}
    changes = {
        "grid": Grid(len(xs), len(ys), transform, CRS.from_user_input(crs).to_wkt() if crs else None),
        "band_names": make_band_names([None] * count),
        "band_numbers": tuple(range(1, count + 1)),
        "dtypes": reader.dtypes[:1] * count,
        "nodata_ranges": reader.nodata_ranges[:1] * count,
        "mask_band_numbers": (0,) * count,
        "file_axes": tuple(file_axes.get(name, _BAND_AXIS) for name in is_backwards),
        "is_reversed": tuple(map(bool, is_backwards.values())),
    }
    bands = tuple(
        replace(band, number=number, tags={**band_tags, f"NETCDF_DIM_{layer_name}": str(step)})
        for number, step in enumerate(steps, 1)
    )
    return replace(raster, reader=_TransposedReader(**{**vars(reader), **changes}), bands=bands)


def _find_axis(tags: Mapping[str, str], *markers: str) -> str | None:
    """Return the variable whose `axis`, `units` or `standard_name` is one of `markers`."""
    for key, value in tags.items():
        name, _, attribute = key.partition("#")
        if attribute in ("axis", "units", "standard_name") and value in markers:
            return name
    return None


def _is_regular(coordinates: np.ndarray) -> bool:
    regular, step = np.linspace(coordinates[0], coordinates[-1], len(coordinates), retstep=True)
    return bool(np.abs(coordinates - regular).max() < MAX_SPACING_ERROR * abs(step))


def _find_column_axis(
    plane: Mapping[str, np.ndarray], x_name: str, dataset: rasterio.DatasetReader, raster_name: str
) -> str | None:
    """Determine which of two axes GDAL's columns are, by its length or else by GDAL's georeferencing."""
    if sorted(map(len, plane.values())) != sorted(dataset.shape):
        return None
    names = sorted((name for name in plane if len(plane[name]) == dataset.width), key=x_name.__ne__)
    if len(names) == 1 or dataset.tags(ns="GEOLOCATION"):  # GDAL geolocates only the standard order
        return names[0]
    if not dataset.transform.is_identity:
        first_centre = dataset.transform.c + dataset.transform.a / 2
        return min(names, key=lambda name: abs((plane[name][0] - first_centre + 180) % 360 - 180))
    # Older versions geolocate no order, so the standard one is assumed where time is the first dimension.
    if "NETCDF_DIM_time" in dataset.tags(1) and not GDALVersion.runtime().at_least("3.12"):
        return names[0]
    raise TerraSiftError(
        tr(
            "The axis order of {name} cannot be determined; save it with the dimensions time, y and x, in that "
            "order.",
            name=raster_name,
        )
    )
