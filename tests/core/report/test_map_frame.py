"""The scale bar and the coordinate labels of a report's map."""

import pytest
from rasterio.transform import Affine
from rasterio.windows import Window
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from support.scenes import read_full_scene
from terrasift.core.report.map_frame import MapFrame


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    """Return a frame 1000 units wide for a scene of 2° by 1°, centred on the antimeridian at 60° N."""
    path = write_raster(
        tmp_path_factory.mktemp("frame") / "scene.tif",
        simulate_imagery(make_class_blobs((80, 80), 2)),
        crs="EPSG:4326",
        transform=Affine(0.025, 0, 179, 0, -0.0125, 60.5),
    )
    scene, _ = read_full_scene(path)
    return MapFrame.from_window(scene.pixel_areas, Window(0, 0, 80, 80), 1000)


def test_frame_has_geodesic_aspect_ratio(frame):
    assert frame.width == pytest.approx(frame.height, abs=1)


def test_scale_bar_has_geodesic_length(frame):
    width_km = 2 * 55.8  # one degree of longitude at 60° N is 55.8 km
    assert frame.scale_bar == (pytest.approx(20 / width_km * 1000, rel=0.005), "20 km")


def test_coordinate_labels_are_at_correct_positions(frame):
    assert frame.longitudes == [(pytest.approx(500), "180°W")]
    assert frame.latitudes == [(pytest.approx(500), "60.0°N")]
