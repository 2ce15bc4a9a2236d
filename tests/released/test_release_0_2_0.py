"""Files that release 0.2.0 wrote from simulated scenes open without loss, and its public names still exist."""

import inspect
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import terrasift
from support.rasters import TEN_METRES, UTM
from support.stac_server import serve_stac_catalogue

RELEASE_DIRECTORY = Path(__file__).parent / "0.2.0"
SCENE = RELEASE_DIRECTORY.with_name("0.1.0") / "simulated_scene.tif"
ALGORITHMS = json.loads((RELEASE_DIRECTORY / "algorithms.json").read_text())
API_PARAMETERS = json.loads((RELEASE_DIRECTORY / "workflows.json").read_text())


@pytest.fixture
def release_copy(tmp_path):
    """A copy of the released files, since opening a GeoPackage can write beside it."""
    return Path(shutil.copytree(RELEASE_DIRECTORY, tmp_path / "release"))


def get_algorithm(algorithm_id):
    from qgis.core import QgsApplication

    return QgsApplication.processingRegistry().algorithmById(f"terrasift:{algorithm_id}")


def test_format_2_classifier_reproduces_its_map():
    map_result = terrasift.apply_classifier(SCENE, model=RELEASE_DIRECTORY / "classifier.json")
    with rasterio.open(RELEASE_DIRECTORY / "classes.tif") as dataset:
        assert (map_result.read() == dataset.read(1)).all()
    assert map_result.areas.legend.names == ["forest", "grass", "sand"]
    assert map_result.areas.desert_km2 == pytest.approx(0.2605083624)


def test_accuracy_points_give_the_released_estimates(process, release_copy):
    results = process(
        "assessaccuracy",
        INPUT=release_copy / "classes.tif",
        REFERENCE=release_copy / "accuracy_points.gpkg",
        CLASS_FIELD="reference",
    )
    areas = json.loads(results["AREAS_JSON"])
    assert results["OVERALL_ACCURACY"] == pytest.approx(53 / 59)  # one of the 60 points is "unsure"
    assert [row["adjusted_km2"] for row in areas] == pytest.approx([0.2784277, 0.3988557, 0.2450543])
    assert [row["ci95_km2"] for row in areas] == pytest.approx([0.05259299, 0.07310493, 0.05077705])


@pytest.mark.optional
def test_scene_layer_composites_its_assets(process, release_copy, tmp_path):
    from qgis.core import QgsVectorLayer, edit

    profile = {"crs": UTM, "transform": TEN_METRES, "width": 80, "height": 60, "count": 1, "dtype": "uint16"}
    layer = QgsVectorLayer(str(release_copy / "scenes.gpkg"))
    band_keys = ["B02", "B03", "B04", "B08", "B11", "B12"]
    texture = np.random.default_rng(0).integers(0, 200, (60, 80))
    reflectance = np.array([400, 800, 700, 3000, 2200, 1200])[:, None, None] + texture
    for scene_index in range(3):
        directory = tmp_path / f"simulated{scene_index}"
        directory.mkdir()
        for key, band in zip([*band_keys, "SCL"], [*(reflectance + 10 * scene_index), np.full((60, 80), 4)]):
            with rasterio.open(directory / f"{key}.tif", "w", **profile) as dataset:
                dataset.write(band, 1)
    with serve_stac_catalogue(tmp_path) as catalogue:
        with edit(layer):  # the stored links name the port of the server that listed them
            for feature in layer.getFeatures():
                feature["item"] = re.sub(r"http://127\.0\.0\.1:\d+", catalogue.url, feature["item"])
                layer.updateFeature(feature)
        process("composite", SCENES=layer, OUTPUT=tmp_path / "composite.tif")
    with rasterio.open(tmp_path / "composite.tif") as dataset:
        np.testing.assert_allclose(dataset.read(), (reflectance + 10) / 10_000, atol=1e-4)


def test_workbook_can_be_rewritten(process, release_copy, tmp_path):
    from qgis.core import QgsVectorLayer

    workbook = release_copy / "workbook.xlsx"
    process(
        "applyclassifier",
        INPUT=SCENE,
        MODEL=release_copy / "classifier.json",
        OUTPUT=tmp_path / "classes.tif",
        WORKBOOK=workbook,
    )
    settings = [row.attributes() for row in QgsVectorLayer(f"{workbook}|layername=Settings").getFeatures()]
    assert ["Algorithm", "terrasift:applyclassifier"] in settings


@pytest.mark.parametrize("algorithm_id", ALGORITHMS)
def test_algorithm_keeps_released_parameters(qgis, algorithm_id):
    algorithm = get_algorithm(algorithm_id)
    for name, released in ALGORITHMS[algorithm_id]["parameters"].items():
        definition = algorithm.parameterDefinition(name)
        assert definition.type() == released["type"], name
        if released["default"] is not None:
            assert definition.defaultValue() == released["default"], name
        if released["optional"]:
            assert definition.flags() & definition.Flag.FlagOptional, name
        if "option_count" in released:
            assert len(definition.options()) >= released["option_count"], name


@pytest.mark.parametrize("algorithm_id", ALGORITHMS)
def test_algorithm_keeps_released_outputs(qgis, algorithm_id):
    output_names = {definition.name() for definition in get_algorithm(algorithm_id).outputDefinitions()}
    assert set(ALGORITHMS[algorithm_id]["outputs"]) <= output_names


@pytest.mark.parametrize("name", API_PARAMETERS)
def test_public_callable_keeps_released_parameter_order(name):
    parameter_names = inspect.signature(getattr(terrasift, name)).parameters
    released_names = API_PARAMETERS[name]
    assert [entry for entry in parameter_names if entry in released_names] == released_names
