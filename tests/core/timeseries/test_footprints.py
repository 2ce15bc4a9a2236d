import numpy as np
import pytest
from rasterio.warp import transform
from terrasift.core.timeseries.footprints import SearchArea
from terrasift.core.vector.features import Features

pytestmark = pytest.mark.parametrize(
    ("crs", "bbox"),
    [
        ("EPSG:3857", (10, 50, 11, 51)),
        ("EPSG:3035", (10, 50, 11, 51)),
        ("EPSG:32719", (-70, -34, -69, -33)),
        ("EPSG:32760", (179.5, -17, -179.5, -16)),
    ],
)


@pytest.fixture
def search_area(crs, bbox):
    """The rectangle `bbox`, given in the projected `crs`."""
    west, south, east, north = bbox
    xs, ys = transform("EPSG:4326", crs, [west, east, east, west, west], [south, south, north, north, south])
    geometry = {"type": "Polygon", "coordinates": [np.transpose([xs, ys]).tolist()]}
    return SearchArea.from_features(Features([{"geometry": geometry}], crs))


def make_triangle(longitude, latitude):
    ring = np.add([[0, 0], [1.2, 0], [1.2, 1.2], [0, 0]], [longitude, latitude])
    return {"type": "Polygon", "coordinates": [ring.tolist()]}


def test_search_area_bbox_is_in_longitude_and_latitude(search_area, bbox):
    assert np.allclose(search_area.bbox, bbox, atol=0.05)


def test_search_area_intersects_footprint_over_its_corner(search_area, bbox):
    _, _, east, north = bbox
    assert search_area.intersects_footprint(make_triangle(east - 0.2, north - 0.2))


def test_search_area_does_not_intersect_distant_footprint(search_area, bbox):
    _, _, east, north = bbox
    assert not search_area.intersects_footprint(make_triangle(east + 0.8, north + 0.8))
