"""The algorithm terrasift:samplepoints, and the attribute form of the layer that it writes."""

import pytest
from qgis.core import QgsVectorLayer
from support.processing import run_algorithm, run_qgis_process
from support.rasters import make_class_blobs, write_raster


@pytest.fixture(scope="module", params=["points.gpkg", "points.shp"])
def points_path(request, qgis, tmp_path_factory):
    """Return the output of two consecutive runs, with PRECISION=20 and then 10."""
    directory = tmp_path_factory.mktemp("samplepoints")
    codes = write_raster(directory / "codes.tif", make_class_blobs((60, 60), 2))
    relabelled = run_algorithm(
        "relabel", INPUT=codes, CLASSES="0=water; 1=sand", OUTPUT=directory / "map.tif"
    )
    path = directory / request.param
    for precision in (20, 10):
        run_qgis_process("samplepoints", INPUT=relabelled["OUTPUT"], PRECISION=precision, OUTPUT=path)
    return path


@pytest.fixture
def layer(points_path):
    return QgsVectorLayer(str(points_path))


def test_second_run_replaces_points_of_first(layer):
    assert 62 <= layer.featureCount() <= 66


def test_reference_field_lists_class_names(layer):
    value_map = layer.fields().field("reference").editorWidgetSetup().config()["map"]
    assert value_map == [{"water": "water"}, {"sand": "sand"}, {"Unsure": "unsure"}]


def test_map_class_is_hidden_from_interpreter(layer):
    fields, columns = layer.fields(), layer.attributeTableConfig().columns()
    assert {fields.field(name).editorWidgetSetup().type() for name in ("class", "name", "area_share")} == {
        "Hidden"
    }
    assert [column.name for column in columns if not column.hidden] == ["point", "reference"]
    assert layer.displayField() == "point"
