"""Files that release 0.1.0 wrote from a simulated scene open without loss."""

import json
import re
from pathlib import Path

import pytest
import terrasift
from support.rasters import PIXEL_KM2, read_band

RELEASE_DIRECTORY = Path(__file__).parent / "0.1.0"
SCENE = RELEASE_DIRECTORY / "simulated_scene.tif"


def assert_areas_complete(areas, pixel_counts):
    assert areas.table.column("pixels") == pixel_counts
    assert areas.legend.names == ["forest", "grass", "sand"]
    assert areas.legend.colours == ["#2e7d4f", "#8fbf5a", "#e3c24b"]
    assert areas.desert_km2 == pytest.approx(pixel_counts[2] * PIXEL_KM2)


def test_class_map_keeps_legend_and_areas():
    assert_areas_complete(terrasift.class_areas(RELEASE_DIRECTORY / "classes.tif").whole, [3202, 3495, 2519])


def test_format_1_classifier_reproduces_its_map():
    map_result = terrasift.apply_classifier(SCENE, model=RELEASE_DIRECTORY / "classifier.json")
    assert (map_result.read() == read_band(RELEASE_DIRECTORY / "classes.tif")).all()
    assert_areas_complete(map_result.areas, [3202, 3495, 2519])


def test_format_1_unet_reproduces_its_map():
    map_result = terrasift.apply_unet(SCENE, model=RELEASE_DIRECTORY / "unet.onnx")
    assert (
        map_result.read() != read_band(RELEASE_DIRECTORY / "unet_classes.tif")
    ).sum() <= 3  # processors round differently
    assert_areas_complete(map_result.areas, [int((map_result.read() == code).sum()) for code in (1, 2, 3)])


def test_model_with_only_released_parameters_is_valid(qgis):
    from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingModelChildAlgorithm

    for name, released in json.loads((RELEASE_DIRECTORY / "parameters.json").read_text()).items():
        model, step = QgsProcessingModelAlgorithm(), QgsProcessingModelChildAlgorithm(f"terrasift:{name}")
        issues = model.validateChildAlgorithm(model.addChildAlgorithm(step))[1]
        mandatory = set(re.findall(r"<i>(\w+)</i>", "".join(issues)))
        assert (
            mandatory
            <= set(released)
            <= {definition.name() for definition in step.algorithm().parameterDefinitions()}
        )
