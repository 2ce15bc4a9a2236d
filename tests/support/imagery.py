"""Inputs that the tests of raster interpretation share."""

import numpy as np
import rasterio
import terrasift
from terrasift.core.numerics.simulation import simulate_dryland

from .rasters import make_class_blobs, simulate_imagery

AMAZON_SCENE = "lc-amazon-sentinel2/sentinel2_l2a.tif"  # relative to the `data` fixture

# Six UInt16 bands, with masks of scan-line gaps and of a circular cloud on the same grid.
SIX_BANDS = simulate_imagery(make_class_blobs((90, 120), 3), 6, noise=30)
ROWS, COLUMNS = np.mgrid[:90, :120]
STRIPES = (ROWS + COLUMNS // 6) % 12 < 2
CLOUD = np.hypot(ROWS - 40, COLUMNS - 60) < 20

_classes, _reflectance = simulate_dryland(np.random.default_rng(7))[0][:2]
DRYLAND_CLASSES, DRYLAND_REFLECTANCE = _classes[::4, ::4], _reflectance[:, ::4, ::4]


def read_raster(path):
    """Return a file's values, its georeferencing as keywords of `write_raster`, and its band names."""
    with rasterio.open(path) as dataset:
        return dataset.read(), {"crs": dataset.crs, "transform": dataset.transform}, dataset.descriptions


def compute_grades(imagery, **options):
    """Return the desertification grades, which depend on the band roles, the units and the valid area."""
    return terrasift.desert_indices(imagery, **options).map.read()


def get_areas_by_name(areas):
    """Return each class's area in km²."""
    return dict(zip(areas.table.column("name"), areas.table.column("area_km2")))
