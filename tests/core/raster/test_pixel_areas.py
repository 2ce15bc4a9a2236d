import numpy as np
import pytest
import rasterio
from pyproj import Geod, Transformer
from rasterio.control import GroundControlPoint
from rasterio.transform import Affine
from support.rasters import make_class_blobs, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.workflows.class_areas import class_areas

SINUSOIDAL = "+proj=sinu +R=6371007.181"
GRIDS = {
    "degrees": ("EPSG:4326", Affine(0.01, 0, 121, 0, -0.01, 44)),
    "coarse degrees": ("EPSG:4326", Affine(0.4, 0, -20, 0, -0.4, 88)),
    "antimeridian": ("EPSG:4326", Affine(0.05, 0, 177, 0, -0.05, -10)),
    "web mercator": ("EPSG:3857", Affine(9000, 0, 1e6, 0, -9000, 11e6)),
    "feet": ("EPSG:2236", Affine(900, 0, 1.5e6, 0, -900, 2e5)),
    "over the pole": ("EPSG:3031", Affine(20_000, 0, -1.2e6, 0, -20_000, 0.9e6)),
    "rotated": ("EPSG:32618", Affine(259.8, -150, 177_000, -150, -259.8, 2_751_900)),
    "south up": ("EPSG:32618", Affine(300, 0, 177_000, 0, 300, 2_700_000)),
    "centimetres": ("EPSG:32750", Affine(0.02, 0, 297_000, 0, -0.02, 9_050_000)),
    "bessel": ("EPSG:21781", Affine(25, 0, 600_000, 0, -25, 200_000)),
    "grads": ("EPSG:27572", Affine(25, 0, 600_000, 0, -25, 2_400_000)),
    "modis": (SINUSOIDAL, Affine(463, 0, 9e6, 0, -463, 5e6)),
}


def compute_geodesic_km2(crs, transform, left, top, right, bottom):
    """Return the area inside the densified outline of a block of pixels, by Karney's algorithm."""
    steps = np.linspace(0, 4, 4000, endpoint=False)
    columns = np.interp(steps, range(5), [left, right, right, left, left])
    rows = np.interp(steps, range(5), [top, top, bottom, bottom, top])
    a, b, c, d, e, f = transform[:6]
    to_degrees = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    outline = to_degrees.transform(a * columns + b * rows + c, d * columns + e * rows + f)
    return abs(Geod(ellps="WGS84").polygon_area_perimeter(*outline)[0]) / 1e6


@pytest.mark.parametrize("name", GRIDS)
def test_areas_match_geodesic_polygon(tmp_path, name):
    crs, transform = GRIDS[name]
    classes = np.ones((100, 120), np.uint8)
    classes[10:40, 70:110] = 2
    areas = class_areas(write_raster(tmp_path / "map.tif", classes, crs, transform)).whole
    assert areas.total_km2 == pytest.approx(compute_geodesic_km2(crs, transform, 0, 0, 120, 100), rel=4e-5)
    # The reference is accurate to about 1 cm².
    assert areas.sum_km2([2]) == pytest.approx(
        compute_geodesic_km2(crs, transform, 70, 10, 110, 40), rel=4e-5, abs=2e-10
    )


@pytest.mark.parametrize("size", [1, 1500])
def test_one_degree_cell_area_is_independent_of_resolution(tmp_path, size):
    path = write_raster(
        tmp_path / "map.tif",
        np.ones((size, size), np.uint8),
        "EPSG:4326",
        Affine(1 / size, 0, 121, 0, -1 / size, 44),
    )
    assert class_areas(path).whole.total_km2 == pytest.approx(8985.483, rel=3e-6)


def test_global_grid_beyond_poles_has_area_of_earth(tmp_path):
    path = write_raster(
        tmp_path / "map.tif", np.ones((181, 360), np.uint8), "EPSG:4326", Affine(1, 0, 0, 0, -1, 90.5)
    )
    assert class_areas(path).whole.total_km2 == pytest.approx(510_065_622, rel=1e-5)


def test_geostationary_grid_with_corners_off_earth_matches_geodesic(tmp_path):
    crs, transform = (
        "+proj=geos +h=35786023 +lon_0=-75 +ellps=WGS84",
        Affine(54_000, 0, -5.4e6, 0, -54_000, 5.4e6),
    )
    classes = np.zeros((200, 200), np.uint8)
    classes[40:90, 60:150] = 1
    areas = class_areas(write_raster(tmp_path / "map.tif", classes, crs, transform)).whole
    assert areas.sum_km2([1]) == pytest.approx(
        compute_geodesic_km2(crs, transform, 60, 40, 150, 90), rel=1e-4
    )


@pytest.mark.parametrize("west", [20, 179.5])
def test_gcp_grid_has_ellipsoidal_area(tmp_path, west):
    gcps = [
        GroundControlPoint(row, column, (west + column / 100 + 180) % 360 - 180, 44 - row / 100)
        for row in range(0, 101, 25)
        for column in range(0, 101, 25)
    ]
    path = write_raster(tmp_path / "map.tif", np.ones((100, 100), np.uint8), "EPSG:4326", None, gcps=gcps)
    assert class_areas(path).whole.total_km2 == pytest.approx(8985.483, rel=1e-5)


@pytest.fixture
def ungeoreferenced_map(tmp_path):
    classes = np.zeros((10, 10), np.uint8)
    classes[0, :5] = 1
    return write_raster(tmp_path / "map.tif", classes, None, None)


def test_pixel_size_gives_unrounded_areas_without_crs(ungeoreferenced_map):
    assert class_areas(ungeoreferenced_map, pixel_size=1).table.column("area_km2") == [0.000095, 0.000005]


def test_unknown_scale_gives_percentages_but_no_areas(ungeoreferenced_map):
    table = class_areas(ungeoreferenced_map).table
    assert table.column("area_km2") == [None, None]
    assert table.column("percent") == [95, 5]


def test_coordinates_outside_crs_domain_are_rejected(tmp_path):
    with pytest.raises(TerraSiftError, match="assign the right CRS"):
        class_areas(write_raster(tmp_path / "map.tif", make_class_blobs((20, 20), 2), "EPSG:4326"))


def test_sentinel_1_gcp_grid_matches_geodesic(data, tmp_path):
    with rasterio.open(data / "awkward-rasters/cog_gcps.tif") as scene:
        (gcps, crs), shape = scene.gcps, scene.shape
    nodes = np.array([(point.x, point.y) for point in sorted(gcps, key=lambda p: (p.row, p.col))]).reshape(
        10, 21, 2
    )
    outline = np.vstack([nodes[0], nodes[:, -1], nodes[-1, ::-1], nodes[::-1, 0]])
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(*outline.T)[0]) / 1e6
    path = write_raster(tmp_path / "map.tif", np.ones(shape, np.uint8), crs, None, gcps=gcps)
    assert class_areas(path).whole.total_km2 == pytest.approx(expected, rel=5e-3)
