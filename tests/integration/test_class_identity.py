"""How class names are read from styles and metadata, and how the classes of two sources are matched."""

import json
import shutil

import numpy as np
import pytest
import terrasift
from qgis.core import (
    QgsColorRampShader,
    QgsProject,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
)
from qgis.PyQt.QtGui import QColor
from support.rasters import make_class_blobs, write_raster
from terrasift import TerraSiftError
from terrasift.core.base.feedback import SILENT
from terrasift.core.desertification.change.grades import build_grade_legend
from terrasift.core.legend import Legend

EXPECTED_KM2 = pytest.approx([14.4, 12.6, 9], abs=0.01)
CLASSES = make_class_blobs((60, 60), 3) + 1
CLASS_NAMES = ["forest", "grass", "sand"]


def get_area_column(results, name):
    return [row[name] for row in json.loads(results["AREAS_JSON"])]


@pytest.fixture
def load_project(qgis, data, tmp_path):
    """A function that opens a copy of a case's QGIS project, and returns its layers by class name."""

    def load(case):
        shutil.copytree(data / "cases" / case, tmp_path / case)
        assert QgsProject.instance().read(str(tmp_path / case / "project.qgs"))
        return {type(layer).__name__: layer for layer in QgsProject.instance().mapLayers().values()}

    yield load
    QgsProject.instance().clear()


@pytest.fixture
def renamed_layer(load_project):
    """A cluster map whose classes were renamed in the layer's style."""
    return load_project("renamed_clusters")["QgsRasterLayer"]


@pytest.fixture
def styled_map_path(renamed_layer):
    """The path of that map, with its style saved next to it and the project closed."""
    renamed_layer.saveDefaultStyle()
    path = renamed_layer.source()
    QgsProject.instance().clear()
    return path


@pytest.fixture
def duplicate_name_case(data):
    """The directory of a map in which two codes have the same name."""
    return data / "cases/shared_label"


@pytest.fixture
def unrelated_maps(data):
    return data / "cases/other_legends/cci.tif", data / "cases/other_legends/worldcover.tif"


@pytest.fixture(scope="module")
def cluster_maps(data):
    """Two independent clusterings of one scene."""
    scene = data / "lc-chiapas-landsat7/LE70220491999322EDC01_stack.tif"
    return [
        terrasift.fuzzy_cluster(terrasift.Imagery(scene, bands), clusters=5).map for bands in ((), [3, 4, 5])
    ]


def test_class_areas_use_names_from_layer_style(process, renamed_layer):
    assert get_area_column(process("classareas", INPUT=renamed_layer), "name") == CLASS_NAMES


def test_accuracy_assessment_uses_names_from_layer_style(process, renamed_layer, data):
    reference = data / "cases/renamed_clusters/ref.gpkg"
    results = process("assessaccuracy", INPUT=renamed_layer, REFERENCE=reference, CLASS_FIELD="truth")
    assert results["OVERALL_ACCURACY"] == 1


def test_algorithm_reads_names_from_saved_style(process, styled_map_path):
    assert get_area_column(process("classareas", INPUT=styled_map_path), "name") == CLASS_NAMES


def test_python_api_reads_names_from_saved_style(styled_map_path):
    assert terrasift.class_areas(styled_map_path).whole.legend.names == CLASS_NAMES


@pytest.mark.parametrize(
    ("ramp_type", "values"),
    [("Exact", (1, 2, 3)), ("Interpolated", (1, 2, 3)), ("Discrete", (1.5, 2.5, float("inf")))],
)
def test_names_are_read_from_pseudocolour_style(process, tmp_path, ramp_type, values):
    layer = QgsRasterLayer(str(write_raster(tmp_path / "map.tif", CLASSES)))
    ramp = QgsColorRampShader(1, 3, None, getattr(QgsColorRampShader.Type, ramp_type))
    ramp.setColorRampItemList(
        [
            QgsColorRampShader.ColorRampItem(value, QColor("red"), name)
            for value, name in zip(values, CLASS_NAMES)
        ]
    )
    shader = QgsRasterShader()
    shader.setRasterShaderFunction(ramp)
    layer.setRenderer(QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader))
    results = process("classareas", INPUT=layer)
    assert get_area_column(results, "class") == [1, 2, 3]
    assert get_area_column(results, "name") == CLASS_NAMES


def test_names_are_read_from_value_map_of_training_layer(process, load_project, data, tmp_path):
    results = process(
        "classifydesertification",
        INPUT=data / "cases/value_map/scene.tif",
        TRAINING=load_project("value_map")["QgsVectorLayer"],
        CLASS_FIELD="code",
        DESERT_CLASSES="Sand",
        OUTPUT=tmp_path / "map.tif",
    )
    assert results["DESERT_KM2"] == pytest.approx(9, abs=0.01)
    assert get_area_column(results, "class") == [1, 2, 3]
    assert get_area_column(results, "name") == ["Forest", "Grass", "Sand"]


def test_names_are_read_from_netcdf_metadata(process, data):
    results = process("classareas", INPUT=data / "cases/cci_netcdf/cci.nc")
    assert results["TOTAL_KM2"] == pytest.approx(3677.53, abs=0.01)
    assert get_area_column(results, "name") == ["tree_broadleaved", "grassland", "bare_areas"]


@pytest.mark.parametrize("reference_type", ["features", "raster"])
def test_accuracy_assessment_merges_codes_with_same_name(process, duplicate_name_case, reference_type):
    reference = {
        "features": {"REFERENCE": duplicate_name_case / "ref.gpkg", "CLASS_FIELD": "truth"},
        "raster": {"REFERENCE_RASTER": duplicate_name_case / "same_map.tif"},
    }[reference_type]
    results = process("assessaccuracy", INPUT=duplicate_name_case / "map.tif", **reference)
    assert results["OVERALL_ACCURACY"] == 1
    assert get_area_column(results, "adjusted_km2") == EXPECTED_KM2


def test_class_areas_merge_codes_with_same_name(duplicate_name_case):
    assert terrasift.class_areas(duplicate_name_case / "map.tif").table.column("area_km2") == EXPECTED_KM2


def test_change_detection_merges_codes_with_same_name(duplicate_name_case):
    assert (
        terrasift.detect_change(
            duplicate_name_case / "map.tif", duplicate_name_case / "same_map.tif"
        ).changed_km2
        == 0
    )


def test_change_detection_rejects_unrelated_legends(unrelated_maps):
    with pytest.raises(TerraSiftError, match="MATCH"):
        terrasift.detect_change(*unrelated_maps)


def test_match_by_value_accepts_unrelated_legends(unrelated_maps):
    assert terrasift.detect_change(*unrelated_maps, match="value").changed_km2 == pytest.approx(36, abs=0.01)


def test_change_detection_rejects_permuted_codes():
    with pytest.raises(TerraSiftError, match="do not seem to be"):
        terrasift.detect_change(CLASSES, np.uint8([0, 2, 3, 1])[CLASSES])


def test_change_detection_rejects_renamed_class(tmp_path):
    paths = [
        write_raster(
            tmp_path / f"{name}.tif", CLASSES, tags=Legend.numbered([name, "grass", "sand"]).to_tags()
        )
        for name in ("forest", "trees")
    ]
    with pytest.raises(TerraSiftError, match="do not seem to be"):
        terrasift.detect_change(*paths)


def test_change_detection_accepts_disappearance_of_class():
    assert terrasift.detect_change(CLASSES, np.maximum(CLASSES, 2)).map.read().sum() == (CLASSES == 1).sum()


def test_change_detection_rejects_independent_cluster_maps(cluster_maps):
    with pytest.raises(TerraSiftError, match="MATCH"):
        terrasift.detect_change(*cluster_maps)


def test_change_detection_accepts_identical_cluster_maps(cluster_maps):
    assert terrasift.detect_change(cluster_maps[0], cluster_maps[0]).changed_km2 == 0


def test_desert_classes_accept_grade_names_of_release_0_1_0():
    assert build_grade_legend(["severe", "Very severe"], SILENT).desert == (4, 5)


def test_grades_of_release_0_1_0_match_current_grades(tmp_path):
    old_names = ["None", "Slight", "Moderate", "Severe", "Very severe", "Water"]
    legends = Legend.numbered(old_names).with_desert([2, 3, 4, 5]), build_grade_legend([], SILENT)
    grades = make_class_blobs((40, 40), 6, sigma=2) + 1
    paths = [
        write_raster(tmp_path / f"{index}.tif", grades, tags=legend.to_tags())
        for index, legend in enumerate(legends)
    ]
    change = terrasift.detect_change(*paths)
    assert change.changed_km2 == 0
    assert change.net_km2 == 0
