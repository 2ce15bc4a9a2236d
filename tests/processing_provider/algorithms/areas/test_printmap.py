"""The algorithm terrasift:printmap."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsProcessingFeatureSourceDefinition, QgsProject, QgsVectorLayer
from qgis.PyQt.QtGui import QImage
from rasterio.transform import Affine
from support.processing import run_algorithm, run_qgis_process
from support.rasters import make_box, simulate_imagery, write_features, write_raster
from terrasift.core.legend import Legend

CODES = np.repeat(np.array([1, 2], np.uint8), [25, 75])[None].repeat(80, axis=0)
LEGEND = Legend.numbered(["water [% 1+1 %]", "sand", "absent"], ["#0000ff", "#ffcc00", "#ff0000"])
TITLE = "Sand [% 2+2 %] $CURRENT_DATE"


def write_class_map(directory):
    return write_raster(directory / "classes.tif", CODES, tags=LEGEND.with_desert(["sand"]).to_tags())


def create_layout(**parameters):
    """Run the algorithm with KEEP_LAYOUT, and return the layout from the project."""
    results = run_algorithm("printmap", KEEP_LAYOUT=True, **parameters)
    return QgsProject.instance().layoutManager().layoutByName(results["LAYOUT"])


def get_legend_labels(layout):
    model = layout.itemById("legend").model()
    nodes = model.layerLegendNodes(model.rootGroup().children()[0])
    return [node.data(0).replace("\xa0", " ") for node in nodes]


def test_png_from_command_line_shows_classes_in_proportion(tmp_path):
    run_qgis_process("printmap", INPUT=write_class_map(tmp_path), OUTPUT=tmp_path / "map.png")

    page = QImage(str(tmp_path / "map.png"))
    colours = [page.pixelColor(x, 1500).name() for x in range(2500)]
    assert (page.width(), page.height()) == (3507, 2480)
    assert colours.count("#ffcc00") / colours.count("#0000ff") == pytest.approx(3, rel=0.02)


@pytest.fixture(scope="class")
def parameters(tmp_path_factory):
    directory = tmp_path_factory.mktemp("printmap")
    band_names = ["blue", "green", "red", "nir"]
    return {
        "INPUT": write_class_map(directory),
        "IMAGE": write_raster(directory / "image.tif", simulate_imagery(CODES), names=band_names),
        "ZONES": write_features(directory / "zones.geojson", [make_box(5, 5, 50, 50, name="a")]),
        "ZONE_FIELD": "NAME",
        "TITLE": TITLE,
        "OUTPUT": directory / "map.pdf",
    }


@pytest.fixture(scope="class")
def layout(qgis, parameters):
    yield create_layout(**parameters)
    QgsProject.instance().clear()


class TestLayoutWithImageryAndZones:
    def test_output_is_pdf(self, layout, parameters):
        assert parameters["OUTPUT"].read_bytes().startswith(b"%PDF")

    def test_duplicate_layout_name_is_numbered(self, layout, parameters):
        assert create_layout(**parameters).name() == layout.name() + " 2"

    def test_title_is_not_evaluated_as_expression(self, layout):
        assert layout.itemById("title").currentText().replace("\u2060", "") == TITLE

    def test_legend_lists_present_classes_with_areas(self, layout):
        expected = ["water [\u2060% 1+1 %]\n0.2002 km² (25.0 %)", "sand\n0.6005 km² (75.0 %)"]
        assert get_legend_labels(layout) == expected

    def test_summary_states_desert_area(self, layout):
        assert "Desert: 0.6005" in layout.itemById("summary").text()

    def test_sources_name_projection(self, layout):
        assert "UTM zone 51N" in layout.itemById("sources").text()

    def test_layout_has_scale_bar_north_arrow_inset_and_graticule(self, layout):
        assert all(layout.itemById(item_id) for item_id in ("scale bar", "north arrow", "imagery"))
        assert layout.itemById("map").grid().enabled()

    def test_imagery_is_rendered_in_true_colour(self, layout):
        assert layout.itemById("map").layers()[-1].renderer().redBand() == 3


@pytest.mark.parametrize(
    ("crs", "transform", "expected_crs"),
    [
        ("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60), "EPSG:32632"),
        ("EPSG:3857", Affine(100, 0, 1e6, 0, -100, 8e6), "EPSG:32632"),
        ("EPSG:2236", Affine(30, 0, 650_000, 0, -30, 1e6), "EPSG:2236"),
        ("EPSG:4326", Affine(3.6, 0, -180, 0, -2, 80), None),
        (None, None, None),
    ],
)
def test_scale_bar_is_added_only_in_true_scale_crs(qgis_project, tmp_path, crs, transform, expected_crs):
    path = write_raster(tmp_path / "classes.tif", CODES, crs, transform)
    layout = create_layout(INPUT=path, OUTPUT=tmp_path / "map.pdf")
    assert (layout.itemById("map").crs().authid() if layout.itemById("scale bar") else None) == expected_crs


def test_legend_of_many_classes_is_truncated_to_fit_page(qgis_project, tmp_path):
    legend = Legend.numbered([f"A class with a rather long name, number {index}" for index in range(60)])
    codes = np.arange(1, 61, dtype=np.uint8).repeat(10)[None].repeat(400, 0)
    path = write_raster(tmp_path / "classes.tif", codes, tags=legend.to_tags())

    layout = create_layout(INPUT=path, OUTPUT=tmp_path / "map.png")

    legend_frame, summary = layout.itemById("legend").sceneBoundingRect(), layout.itemById("summary")
    assert legend_frame.right() < 294
    assert legend_frame.bottom() < summary.sceneBoundingRect().top() < 168
    assert f"Smaller classes not listed: {60 - len(get_legend_labels(layout))}." in summary.text()


def test_codes_with_same_name_are_all_rendered(qgis_project, tmp_path):
    path = write_raster(tmp_path / "classes.tif", CODES, tags=Legend.numbered(["sand", "sand"]).to_tags())
    layout = create_layout(INPUT=path, OUTPUT=tmp_path / "map.pdf")
    assert {entry.value for entry in layout.itemById("map").layers()[0].renderer().classes()} == {1, 2}


def test_unsupported_extension_is_rejected(process, tmp_path):
    with pytest.raises(QgsProcessingException, match=r"map.docx.* expected \.pdf or \.png"):
        process("printmap", INPUT=write_class_map(tmp_path), OUTPUT=tmp_path / "map.docx")


def test_only_selected_zones_are_rendered(qgis_project, tmp_path):
    boxes = [make_box(5, 5, 20, 50, name="a"), make_box(30, 5, 50, 50, name="b")]
    zones = qgis_project.addMapLayer(QgsVectorLayer(str(write_features(tmp_path / "zones.geojson", boxes))))
    zones.selectByExpression("name = 'b'")
    selection = QgsProcessingFeatureSourceDefinition(zones.id(), True)

    layout = create_layout(INPUT=write_class_map(tmp_path), ZONES=selection, OUTPUT=tmp_path / "map.pdf")

    assert [zone["name"] for zone in layout.itemById("map").layers()[0].getFeatures()] == ["b"]
