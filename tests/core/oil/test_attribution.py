import numpy as np
import pytest
from support.oil import GEOD, SILENT_RUN, make_ellipse_mask, simulate_sar
from support.rasters import make_point, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.pipeline.mapping import MapOutput
from terrasift.core.raster.grid import transform_coordinates
from terrasift.core.vector.features import Features
from terrasift.core.workflows.segment_oil import segment_oil

SHAPE = 240, 300
NORTH_SLICK, SOUTH_SLICK = (
    make_ellipse_mask(SHAPE, 60, 120, 18, 60),
    make_ellipse_mask(SHAPE, 180, 210, 25, 35),
)


@pytest.fixture(scope="module")
def scene_path(tmp_path_factory):
    """Two slicks, and a vessel 20 pixels east of the northern one."""
    power = simulate_sar(NORTH_SLICK | SOUTH_SLICK)
    power[60, 200] = 5
    return write_raster(tmp_path_factory.mktemp("attribution") / "scene.tif", power)


def segment_north_to_south(path, output=None, **arguments):
    patches = segment_oil(path, output, run=SILENT_RUN, **arguments).patches
    return sorted(patches, key=lambda patch: -patch.properties["lat"])


def test_bright_target_is_the_source_without_a_layer(scene_path):
    north, _ = segment_north_to_south(scene_path)
    assert north.properties["source"].startswith("bright target (lon 123.02")
    assert north.properties["source_distance_m"] == pytest.approx(205, abs=25)
    assert north.properties["is_new"] is None


def test_feature_at_a_bright_target_names_it(scene_path):
    sources = [make_point(205, 60, id=1, name="Tanker"), make_point(210, 180, id=2, name=None)]
    patches = segment_north_to_south(scene_path, sources=sources)
    assert [patch.properties["source"] for patch in patches] == ["Tanker", "feature 2"]


def test_source_distance_in_another_crs_is_geodesic(scene_path, tmp_path):
    path, well = write_raster(tmp_path / "scene.tif", simulate_sar(SOUTH_SLICK)), (123.3, 43.1)
    sources = Features([{"geometry": {"type": "Point", "coordinates": well}}], "EPSG:4326")
    patches = segment_oil(path, sources=sources, run=SILENT_RUN).patches
    (patch,) = patches
    outline = transform_coordinates(patches.crs, "EPSG:4326", *patch.rings[0].T)
    expected = min(GEOD.inv(*vertex, *well)[2] for vertex in zip(*outline))
    assert patch.properties["source_distance_m"] == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(("wind", "expected"), [(8, [0, 1]), (1, [1, 1])], ids=["oil", "look-alike"])
def test_patch_is_new_unless_previous_has_oil_there(scene_path, tmp_path, wind, expected):
    earlier = segment_oil(
        write_raster(tmp_path / "earlier.tif", simulate_sar(NORTH_SLICK)), wind=wind, run=SILENT_RUN
    )
    patches = segment_north_to_south(
        scene_path, MapOutput(report=tmp_path / "oil.html"), previous=earlier.patches
    )
    assert [patch.properties["is_new"] for patch in patches] == expected
    assert "New since the previous run" in (tmp_path / "oil.html").read_text(encoding="utf-8")


def test_probable_area_excludes_possible_oil(scene_path):
    windy, light_wind = (segment_oil(scene_path, wind=wind, run=SILENT_RUN) for wind in (8, 3))
    assert windy.probable_km2 == pytest.approx(windy.oil_km2)
    assert light_wind.probable_km2 == 0 < light_wind.oil_km2


def test_georeferenced_sources_are_rejected_for_an_image_without_crs():
    with pytest.raises(TerraSiftError, match="SOURCES has a CRS"):
        segment_oil(np.ones((9, 9)), sources=Features([make_point(1, 1)], "EPSG:32651"), run=SILENT_RUN)
