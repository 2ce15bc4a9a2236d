"""The desert_indices workflow."""

import numpy as np
import pytest
from rasterio.features import rasterize
from support.rasters import read_band, write_raster
from support.scenes import make_logged_run, read_full_scene
from support.training import read_ogr_features
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.workflows.desert_indices import desert_indices

REFLECTANCE = np.random.default_rng(0).uniform(0.02, 0.5, (6, 20, 20)).astype(np.float32)
NDVI = (REFLECTANCE[3] - REFLECTANCE[2]) / (REFLECTANCE[3] + REFLECTANCE[2])
INDEX_NAMES = ("NDVI", "MSAVI", "albedo", "TGSI", "cover", "DDI")
LANDSAT_SCALING = {"scale": 2.75e-5, "offset": -0.2}
WHEAT_BELT = "products/LC09_L1TP_112081_20220209_20220209_02_T1.tar"


@pytest.fixture(params=[None, [f"B{number}" for number in range(1, 8)]], ids=["unnamed", "ambiguous"])
def unidentified_scene(request, tmp_path):
    return write_raster(tmp_path / "scene.tif", REFLECTANCE[[0, 0, 1, 2, 3, 4, 5]], names=request.param)


@pytest.fixture
def unscaled_scene(tmp_path):
    digital_numbers = ((REFLECTANCE[2:4] + 0.2) / 2.75e-5).round().astype(np.uint16)
    return write_raster(tmp_path / "scene.tif", digital_numbers, names=["red", "nir"])


@pytest.mark.parametrize(
    "names",
    [
        ["Blue", "Green", "Red", "Near infrared", "SWIR 1", "SWIR_2"],
        ["B02", "B03", "B04", "B08", "B11", "B12"],
        ["B1", "B2", "B3", "B4", "B5", "B7"],
        ["SR_B2", "SR_B3", "SR_B4", "SR_B5", "SR_B6", "SR_B7"],
    ],
)
def test_bands_are_identified_by_name_in_any_order(tmp_path, names):
    order = [4, 2, 0, 5, 3, 1]
    scene = write_raster(tmp_path / "scene.tif", REFLECTANCE[order], names=[names[index] for index in order])
    assert desert_indices(scene, tmp_path / "out.tif").names == INDEX_NAMES
    assert read_band(tmp_path / "out.tif") == pytest.approx(NDVI, abs=1e-6)


def test_unidentified_bands_are_rejected(unidentified_scene):
    with pytest.raises(TerraSiftError, match="choose the bands"):
        desert_indices(unidentified_scene)


def test_bands_argument_identifies_bands(unidentified_scene):
    result = desert_indices(unidentified_scene, bands={"red": 4, "nir": 5})
    assert result.names == ("NDVI", "MSAVI", "cover")
    assert read_band(result.path) == pytest.approx(NDVI, abs=1e-6)


def test_digital_numbers_are_rejected_without_scale(unscaled_scene):
    with pytest.raises(TerraSiftError, match=r"preparescene.*SCALE and OFFSET"):
        desert_indices(unscaled_scene)


def test_scale_and_offset_convert_digital_numbers(unscaled_scene):
    assert read_band(desert_indices(unscaled_scene, **LANDSAT_SCALING).path) == pytest.approx(NDVI, abs=1e-3)


def test_cuts_set_grade_thresholds(unscaled_scene, tmp_path):
    result = desert_indices(
        unscaled_scene, cuts=[80, 60, 40, 20], grades=tmp_path / "grades.tif", **LANDSAT_SCALING
    )
    grades, cover = read_band(tmp_path / "grades.tif"), read_band(result.path, 3)
    assert (grades == 5 - np.digitize(cover, [0.2, 0.4, 0.6, 0.8]))[grades != 6].all()


@pytest.mark.parametrize("offset", [None, -0.1])
def test_real_forest_and_water_are_graded_correctly(data, offset):
    path = data / "lc-amazon-sentinel2/sentinel2_l2a.tif"
    result = desert_indices(path, offset=offset)
    grid, sites = read_full_scene(path)[0].grid, read_ogr_features(path.with_name("training.gpkg")).items
    labels = rasterize(
        [(site["geometry"], site["properties"]["code"]) for site in sites],
        (grid.height, grid.width),
        transform=grid.transform,
    )
    is_forest, is_water, grades = labels == 2, labels == 4, result.map.read()
    assert (grades[is_forest] == 1).all()
    assert (grades[is_water] == 6).mean() > 0.95
    assert np.median(read_band(result.path)[is_forest]) == pytest.approx(0.85, abs=0.02)


def test_desert_area_is_none_without_desert_classes(data):
    run, log = make_logged_run()
    assert desert_indices(data / WHEAT_BELT, run=run).areas.desert_km2 is None
    assert any("DESERT_CLASSES" in line for line in log)


def test_desert_area_is_sum_of_desert_classes(data):
    expected = desert_indices(data / WHEAT_BELT).areas.sum_km2([4, 5])
    assert desert_indices(data / WHEAT_BELT, desert_classes=[4, 5]).areas.desert_km2 == expected > 0
