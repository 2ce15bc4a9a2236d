"""Raster layers as inputs: band lists, layer properties, web layers and temporary outputs."""

import subprocess

import numpy as np
import pytest
from PIL import Image
from qgis.core import QgsCoordinateReferenceSystem, QgsProcessingException, QgsRasterLayer, QgsRasterRange
from support.processing import build_command_line
from support.rasters import PIXEL_KM2, UTM, simulate_imagery, write_raster
from support.stripes import STRIPES, write_striped_scene


@pytest.mark.parametrize(
    "bands", ["4,1,2", " 4 ; 1;2 ", "4 1 2", [4, 1, 2], ["4", "1,2"], "NIR, Blue,2", "4，1-2"]
)
def test_band_list_accepts_any_separator_names_and_ranges(process, tmp_path, bands):
    scene = write_striped_scene(tmp_path)
    results = process(
        "fuzzycluster", INPUT=scene, BANDS=bands, CLUSTERS=3, OUTPUT=tmp_path / "map.tif", CENTRES="memory:"
    )
    assert list(results.read_rows("CENTRES")[0])[2:] == ["nir", "blue", "green"]


def test_class_map_nodata_must_be_integer(process, tmp_path):
    with pytest.raises(QgsProcessingException, match=r'NODATA contains "1\.5"'):
        process("classareas", INPUT=write_raster(tmp_path / "map.tif", STRIPES), NODATA=1.5)


def test_layer_crs_and_nodata_override_file(process, tmp_path):
    layer = QgsRasterLayer(str(write_raster(tmp_path / "map.tif", STRIPES, crs=None, nodata=0)))
    assert process("classareas", INPUT=layer)["TOTAL_KM2"] is None
    layer.setCrs(QgsCoordinateReferenceSystem(UTM))
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(1, 2)])

    [row] = process("classareas", INPUT=layer, AREAS="memory:").read_rows("AREAS")

    assert (row["class"], row["area_km2"]) == (0, pytest.approx(800 * PIXEL_KM2))


@pytest.fixture
def scene_without_crs(tmp_path):
    return write_raster(tmp_path / "scene.tif", simulate_imagery(STRIPES), crs=None)


def test_path_outside_project_is_not_opened_as_layer(process, scene_without_crs, tmp_path):
    results = process("multithreshold", INPUT=scene_without_crs, OUTPUT=tmp_path / "map.tif")
    assert results["VALID_KM2"] is None
    assert results.context.temporaryLayerStore().count() == 0


def test_path_of_project_layer_uses_layer_crs(process, qgis_project, scene_without_crs, tmp_path):
    layer = qgis_project.addMapLayer(QgsRasterLayer(str(scene_without_crs)))
    layer.setCrs(QgsCoordinateReferenceSystem(UTM))
    results = process("multithreshold", INPUT=scene_without_crs, OUTPUT=tmp_path / "map.tif")
    assert results["VALID_KM2"] == pytest.approx(STRIPES.size * PIXEL_KM2)


def test_web_layer_error_explains_export(process, tmp_path):
    layer = QgsRasterLayer(f"type=xyz&url=file://{tmp_path}/{{z}}/{{x}}/{{y}}.png", "tiles", "wms")
    with pytest.raises(QgsProcessingException, match="Export > Save As"):
        process("fuzzycluster", INPUT=layer, OUTPUT=tmp_path / "map.tif")


@pytest.fixture
def png_clusters(process, tmp_path):
    """Return the temporary outputs of clustering image.png, which is not georeferenced."""
    values = (simulate_imagery(STRIPES, 3) // 8).astype(np.uint8)
    path = write_raster(tmp_path / "image.png", values, crs=None, transform=None, driver="PNG")
    return process(
        "fuzzycluster", INPUT=path, CLUSTERS=3, OUTPUT="TEMPORARY_OUTPUT", POLYGONS="TEMPORARY_OUTPUT"
    )


def test_outputs_of_ungeoreferenced_image_have_its_extent(png_clusters, tmp_path):
    expected = QgsRasterLayer(str(tmp_path / "image.png")).extent()
    assert png_clusters.get_layer("POLYGONS").extent() == expected
    assert png_clusters.get_layer("OUTPUT").extent() == expected


def test_temporary_outputs_are_inputs_of_next_algorithm(process, png_clusters):
    results = process(
        "classareas",
        INPUT=png_clusters["OUTPUT"],
        ZONES=png_clusters.get_layer("POLYGONS"),
        ZONE_FIELD="name",
        PIXEL_SIZE=2,
        AREAS="memory:",
    )
    assert [(row["zone"], row["area_km2"]) for row in results.read_rows("AREAS") if row["pixels"]] == [
        (f"Cluster {number}", pytest.approx(0.0032)) for number in (1, 2, 3)
    ]


def test_image_without_georeferencing_logs_no_gdal_error(tmp_path):
    path = tmp_path / "image.jpg"
    Image.fromarray(np.random.default_rng(0).integers(1, 255, (32, 32), np.uint8)).save(path)
    command = build_command_line("multithreshold", INPUT=path, OUTPUT=tmp_path / "classes.tif")
    completed = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "ERROR" not in completed.stdout + completed.stderr
