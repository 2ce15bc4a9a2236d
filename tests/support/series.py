"""Small simulated time series, and STAC items that describe them."""

import json
import re
from typing import NamedTuple

import numpy as np
import rasterio
from rasterio.warp import transform_geom
from terrasift.core.numerics.spectral_indices import ROLES

from support.rasters import TEN_METRES, UTM, make_box, write_raster

GRASS = np.array([0.04, 0.08, 0.07, 0.30, 0.22, 0.12])[:, None, None]  # reflectance in the bands of ROLES
YEARS = np.arange(2001, 2021)
COLLECTION = "own"
_COG_PROFILE = {"driver": "COG", "blocksize": 256, "compress": "deflate", "level": 1, "resampling": "average"}


class StacDialect(NamedTuple):
    """How one provider describes and encodes its scenes."""

    item_glob: str  # a real item, in the directory `stac` of the test data
    asset_keys: str  # of the six bands and the quality band
    scale: float
    offset: float
    flags: tuple[int, int]  # clear, cloud


DIALECTS = {
    "usgs": StacDialect(
        "LC08*", "blue green red nir08 swir16 swir22 qa_pixel", 2.75e-5, -0.2, (21824, 22280)
    ),
    "earth search 0": StacDialect("S2A_28*", "B02 B03 B04 B08 B11 B12 SCL", 1e-4, 0, (4, 9)),
    "stactools": StacDialect("S2A_T34*", "blue green red nir swir16 swir22 scl", 1e-4, -0.1, (5, 8)),
    "planetary computer": StacDialect("S2B*", "B02 B03 B04 B08 B11 B12 SCL", 1e-4, 0, (4, 3)),
    "australia": StacDialect(
        "ga_*",
        "nbart_blue nbart_green nbart_red nbart_nir nbart_swir_1 nbart_swir_2 oa_fmask",
        1e-4,
        0,
        (1, 2),
    ),
}


def simulate_grassland(shape, seed):
    """Return (6, height, width) reflectance within 30 % of `GRASS`."""
    return (GRASS * np.random.default_rng(seed).uniform(0.7, 1.3, (6, *shape))).astype(np.float32)


def simulate_tied_series(year_count, seed):
    """Return (year_count, 9) values with ties and NaN, and their irregular times."""
    rng = np.random.default_rng(seed)
    times = np.sort(rng.choice(60, year_count, replace=False))
    values = np.rint(3 * rng.standard_normal((year_count, 9)) + 0.1 * times[:, None]).astype(np.float32)
    values[4:][rng.random((year_count - 4, 9)) < 0.2] = np.nan
    return values, times


def write_observation(path, values, **profile):
    """Write six bands of reflectance, with NaN as nodata, and return `path`."""
    return write_raster(path, np.asarray(values, np.float32), names=ROLES, nodata=np.nan, **profile)


def read_all_bands(path):
    """Return a raster's (band_count, height, width) values."""
    with rasterio.open(path) as dataset:
        return dataset.read()


def write_years(path, values, years=YEARS, **profile):
    """Write a band for each year, named as in "y2001", and return `path`."""
    names = [f"y{year}" for year in years[: len(values)]]
    return write_raster(path, np.asarray(values, np.float32), names=names, **profile)


def write_months(path, values, first_year=2001, **profile):
    """Write a band for each month from January of `first_year`, named by ISO date, and return `path`."""
    names = [f"{first_year + index // 12}-{index % 12 + 1:02}-15" for index in range(len(values))]
    return write_raster(path, np.asarray(values, np.float32), names=names, **profile)


def write_netcdf(path, variables, coordinates, order=("time", "lat", "lon"), coordinate_type="d"):
    """Write (time, lat, lon) `variables` with their dimensions in `order`. Times are days since 2000."""
    from scipy.io import netcdf_file

    units = {"time": "days since 2000-01-01", "lat": "degrees_north", "lon": "degrees_east"}
    with netcdf_file(path, "w") as file:
        for name in units:
            file.createDimension(name, len(coordinates[name]))
            axis = file.createVariable(name, coordinate_type, (name,))
            axis[:], axis.units = coordinates[name], units[name]
        for name, values in variables.items():
            variable = file.createVariable(name, values.dtype.char, order)
            variable[:] = values.transpose([list(units).index(axis_name) for axis_name in order])
    return path


def make_area(left, top, right, bottom):
    """Return a GeoJSON feature collection of one rectangle, from pixel coordinates."""
    return {
        "type": "FeatureCollection",
        "crs": {"properties": {"name": UTM}},
        "features": [make_box(left, top, right, bottom)],
    }


def publish_item(catalogue, data, dialect, name, day, reflectance, cloud, offset=None, **properties):
    """Write a scene into the catalogue's directory, and return a real STAC item that is rewritten to describe it.

    All of the real item's links are dropped or replaced, so that a test never contacts another host.

    Parameters
    ----------
    dialect : str
        A key of `DIALECTS`.
    cloud : (height, width) bool array
        Where the quality band flags cloud.
    offset : float, optional
        The offset with which the files are encoded, if it differs from the dialect's.
    """
    encoding = DIALECTS[dialect]
    item = json.loads(next((data / "stac").glob(encoding.item_glob)).read_text())
    offset = encoding.offset if offset is None else offset
    stored = np.rint((reflectance - offset) / encoding.scale).astype(np.uint16)
    clear_flag, cloud_flag = encoding.flags
    quality = np.where(cloud, cloud_flag, clear_flag).astype(np.uint16)
    (catalogue.directory / name).mkdir()
    for key, band in zip(encoding.asset_keys.split(), [*stored, quality]):
        write_raster(catalogue.directory / name / f"{key}.tif", band, **_COG_PROFILE)
    for key, asset in item["assets"].items():
        asset.pop("alternate", None)
        asset["href"] = f"{catalogue.url}/files/{name}/{re.sub(r'[^0-9A-Za-z_]', '', key)}.tif"
    height, width = cloud.shape
    footprint = make_box(0, 0, width, height, transform=TEN_METRES)["geometry"]
    item["geometry"] = transform_geom(UTM, "EPSG:4326", footprint)
    item.update(id=f"{item['id']}_{name}", collection=COLLECTION, links=[])
    item["properties"].update(
        {"datetime": f"{day}T10:00:00Z", "eo:cloud_cover": 100 * cloud.mean(), **properties}
    )
    return item
