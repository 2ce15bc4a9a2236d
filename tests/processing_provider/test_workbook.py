"""The output WORKBOOK, which has every table of a run."""

import zipfile
from pathlib import Path

import pytest
from qgis.core import QgsProcessingException, QgsVectorLayer
from support.processing import run_algorithm
from support.rasters import PIXEL_KM2, make_class_blobs, simulate_imagery, write_features, write_raster
from support.training import make_training_sites
from terrasift.processing_provider.tables import list_layer_names

TRUTH = make_class_blobs((60, 60), 3)
CLASS_NAMES = ["=1+1", "1e3", "sand"]


def open_sheet(workbook, name):
    return QgsVectorLayer(f"{workbook}|layername={name}")


def read_sheet(workbook, name):
    return [feature.attributes() for feature in open_sheet(workbook, name).getFeatures()]


@pytest.fixture(scope="module")
def parameters(tmp_path_factory):
    directory = tmp_path_factory.mktemp("workbook")
    return {
        "INPUT": write_raster(directory / "my scene.tif", simulate_imagery(TRUTH)),
        "TRAINING": write_features(directory / "sites.geojson", make_training_sites(TRUTH, CLASS_NAMES)),
        "CLASS_FIELD": "class",
        "METHOD": 3,
        "OUTPUT": directory / "map.tif",
    }


@pytest.fixture(scope="module")
def results(qgis, parameters):
    """Return the outputs of a run that overwrites the workbook of a previous run."""
    path = parameters["OUTPUT"].with_name("tables.xlsx")
    run_algorithm("classifydesertification", WORKBOOK=path, **parameters)
    return run_algorithm("classifydesertification", WORKBOOK=path, **parameters)


@pytest.fixture
def workbook(results):
    return Path(results["WORKBOOK"])


def test_workbook_does_not_add_report_output(results):
    assert "REPORT" not in results


def test_workbook_has_sheet_for_each_table(workbook):
    assert {"Metrics", "Areas", "Cross-validation accuracy", "Notes", "Settings"} <= set(
        list_layer_names(workbook)
    )


def test_areas_sheet_has_area_of_each_class(workbook):
    expected = {name: (code == TRUTH).sum() * PIXEL_KM2 for code, name in enumerate(CLASS_NAMES)}
    actual = {name: area_km2 for _, name, _, area_km2, _ in read_sheet(workbook, "Areas")}
    assert open_sheet(workbook, "Areas").fields().names()[3] == "Area (km²)"
    assert actual == pytest.approx(expected, rel=1e-6)


def test_settings_sheet_lists_parameters(workbook):
    assert ["CLASS_FIELD", "class"] in read_sheet(workbook, "Settings")


def test_class_name_is_not_written_as_formula(workbook):
    with zipfile.ZipFile(workbook) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_workbook_from_another_program_is_not_overwritten(process, parameters, tmp_path):
    process("native:savefeatures", INPUT=parameters["TRAINING"], OUTPUT=tmp_path / "user.xlsx")
    with pytest.raises(QgsProcessingException, match="would be lost"):
        process("classifydesertification", WORKBOOK=tmp_path / "user.xlsx", **parameters)
