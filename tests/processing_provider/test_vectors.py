"""Vector layers as inputs: geometries, class values, selections and styles."""

import csv
import zipfile

import numpy as np
import pytest
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFeature,
    QgsFillSymbol,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)
from support.rasters import PIXEL_KM2, UTM, make_box, read_band, to_map_coordinates, write_features
from support.stripes import STRIPES, classify_stripes, get_pixel_counts

pytestmark = pytest.mark.usefixtures("qgis")

SAMPLE_COLUMNS = (5, 25, 45)  # one in each stripe
COLOURS_BY_SPECIAL_NAME = {"<b>&": "#112233", "=1+1": "#445566", "沙地": "#778899"}


def format_vertices(*vertices, z=""):
    """Format pixel coordinates as WKT map coordinates."""
    return ", ".join("{} {}".format(*to_map_coordinates(*vertex)) + z for vertex in vertices)


def format_ring(left, top, right, bottom, z=""):
    corners = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
    return f"({format_vertices(*corners, z=z)})"


def format_square(left, top=5):
    return f"Polygon({format_ring(left, top, left + 8, top + 8)})"


SUBPIXEL_POLYGON = f"Polygon({format_ring(30.6, 30.6, 30.9, 30.9)})"


def make_feature(layer, wkt, label):
    feature = QgsFeature(layer.fields())
    feature.setGeometry(QgsGeometry.fromWkt(wkt))
    feature["class"] = label
    return feature


def make_memory_layer(samples, field_type="string", geometry_type="Polygon"):
    """Return a layer of `samples`, which are pairs of WKT and a class value."""
    layer = QgsVectorLayer(f"{geometry_type}?crs={UTM}&field=class:{field_type}", "samples", "memory")
    assert layer.dataProvider().addFeatures([make_feature(layer, *sample) for sample in samples])[0]
    return layer


def make_stripe_samples(labels, field_type="string"):
    return make_memory_layer(zip(map(format_square, SAMPLE_COLUMNS), labels), field_type)


def set_class_colours(layer, colours):
    categories = [
        QgsRendererCategory(name, QgsFillSymbol.createSimple({"color": colour}), name)
        for name, colour in colours.items()
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))


def read_class_colours(path):
    layer = QgsRasterLayer(str(path))
    return {entry.label: entry.color.name() for entry in layer.renderer().classes()}


@pytest.fixture(scope="module")
def irregular_results(qgis, tmp_path_factory):
    """Return the outputs for samples with unusual geometries, a null class and a conflict."""
    self_intersecting = f"Polygon(({format_vertices((2, 2), (12, 12), (12, 2), (2, 12), (2, 2))}))"
    circle = f"CurvePolygon(CircularString({format_vertices((25, 10), (35, 10), (25, 10))}))"
    multipart = (
        f"MultiPolygonZ(({format_ring(42, 2, 48, 8, z=' 9')}), ({format_ring(50, 30, 56, 36, z=' 9')}))"
    )
    samples = [
        (self_intersecting, "a"),
        (circle, "B"),
        (multipart, "沙"),
        (SUBPIXEL_POLYGON, "b "),
        ("Polygon EMPTY", "a"),
        (format_square(45, 15), None),
        (format_square(5, 25), "a"),
        (format_square(5, 25), "沙"),
    ]
    layer = make_memory_layer(samples, geometry_type="MultiSurfaceZ")
    return classify_stripes(tmp_path_factory.mktemp("irregular"), layer)


def test_invalid_curved_and_multipart_geometries_are_sampled(irregular_results):
    assert get_pixel_counts(irregular_results) == {"a": 800, "B": 800, "沙": 800}


@pytest.mark.parametrize(
    "message",
    [
        "they have no class: 1.",
        "they are outside the raster: 1.",
        "they lie in samples of different classes: 64.",
    ],
)
def test_unusable_samples_are_logged(irregular_results, message):
    assert message in irregular_results.log


def test_class_with_only_subpixel_polygon_is_trained(tmp_path):
    layer = make_memory_layer([(format_square(5), "a"), (SUBPIXEL_POLYGON, "b"), (format_square(45), "c")])
    assert get_pixel_counts(classify_stripes(tmp_path, layer)) == {"a": 800, "b": 800, "c": 800}


@pytest.mark.parametrize(
    ("field_type", "labels", "expected_codes"),
    [
        ("integer", [0, 311, 7], [0, 311, 7]),
        ("integer", [-1, 5, 2], [1, 3, 2]),
        ("double", [1.0, 2.0, 4.0], [1, 2, 4]),
        ("double", [0.5, 1.5, 2.5], [1, 2, 3]),
    ],
)
def test_numeric_labels_become_codes_if_non_negative_integers(tmp_path, field_type, labels, expected_codes):
    layer = make_stripe_samples(labels, field_type)

    results = classify_stripes(tmp_path, layer, DESERT_CLASSES=f" {labels[0]:g} ; {labels[2]:g}")

    assert (read_band(tmp_path / "map.tif") == np.array(expected_codes)[STRIPES]).all()
    assert results["DESERT_KM2"] == pytest.approx(1600 * PIXEL_KM2)


def test_selection_filter_and_unsaved_edits_are_applied(qgis_project, tmp_path):
    layer = make_memory_layer(
        [
            (format_square(5), "a"),
            (format_square(25), "b"),
            (format_square(25, 20), "filtered"),
            (format_square(5, 20), "unselected"),
        ]
    )
    qgis_project.addMapLayer(layer)
    layer.setSubsetString("class <> 'filtered'")
    layer.startEditing()
    layer.addFeature(make_feature(layer, format_square(45), "unsaved"))
    layer.selectByExpression("class <> 'unselected'")

    results = classify_stripes(tmp_path, QgsProcessingFeatureSourceDefinition(layer.id(), True))

    layer.rollBack()
    assert get_pixel_counts(results) == {"a": 800, "b": 800, "unsaved": 800}


@pytest.fixture(scope="module")
def special_name_outputs(qgis, tmp_path_factory):
    """Return the output directory of a run whose class names contain HTML, a formula and Chinese."""
    directory = tmp_path_factory.mktemp("special_names")
    layer = make_stripe_samples(COLOURS_BY_SPECIAL_NAME)
    set_class_colours(layer, COLOURS_BY_SPECIAL_NAME)
    classify_stripes(directory, layer, AREAS=directory / "areas.csv", REPORT=directory / "report.html")
    return directory


def test_map_has_colours_and_names_of_training_layer(special_name_outputs):
    assert read_class_colours(special_name_outputs / "map.tif") == COLOURS_BY_SPECIAL_NAME


def test_formula_in_class_name_is_escaped_in_csv(special_name_outputs):
    with (special_name_outputs / "areas.csv").open(encoding="utf-8") as file:
        assert [row["name"] for row in csv.DictReader(file)] == ["<b>&", "'=1+1", "沙地"]


def test_html_in_class_name_is_escaped_in_report(special_name_outputs):
    html = (special_name_outputs / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in html
    assert "&lt;b&gt;&amp;" in html


def test_formula_in_class_name_is_text_in_xlsx(tmp_path):
    layer = make_memory_layer([(format_square(5), "=1+1"), (format_square(45), "b")])

    classify_stripes(tmp_path, layer, AREAS=tmp_path / "areas.xlsx")

    with zipfile.ZipFile(tmp_path / "areas.xlsx") as workbook:
        assert b">=1+1<" in workbook.read("xl/sharedStrings.xml")
        assert b"<f>" not in workbook.read("xl/worksheets/sheet1.xml")


@pytest.fixture
def selection(qgis_project, tmp_path):
    """Return two of the three features of sites.geojson, a styled layer in the project."""
    sites = [make_box(left, 5, left + 8, 13, **{"class": name}) for left, name in zip(SAMPLE_COLUMNS, "abc")]
    layer = qgis_project.addMapLayer(QgsVectorLayer(str(write_features(tmp_path / "sites.geojson", sites))))
    set_class_colours(layer, {"a": "#112233"})
    layer.selectByExpression("class <> 'c'")
    return QgsProcessingFeatureSourceDefinition(layer.id(), True)


def test_selection_has_colours_of_its_layer(selection, tmp_path):
    classify_stripes(tmp_path, selection)
    assert read_class_colours(tmp_path / "map.tif")["a"] == "#112233"


def test_source_file_of_selection_is_not_overwritten(selection, tmp_path):
    path = tmp_path / "sites.geojson"
    expected = path.read_bytes()

    with pytest.raises(QgsProcessingException, match="also an input"):
        classify_stripes(tmp_path, selection, POLYGONS=path)

    assert path.read_bytes() == expected
