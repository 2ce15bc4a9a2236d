"""Reference samples for accuracy assessment: their strata, sample size, labels and table formats."""

import json

import numpy as np
import pytest
from support.rasters import LEFT, TOP, make_box, make_class_blobs, make_point, write_raster
from support.scenes import make_logged_run
from terrasift import Features, TerraSiftError, assess_accuracy, sample_points
from terrasift.core.legend import Legend, is_typo_of
from terrasift.core.metrics import accuracy

CLASSES = make_class_blobs((60, 60), 3) + 1
SQUARE_LABELS = [1, 1, 2, 1, 2, 1]
TABLE_NAMES = ["sep_line.csv", "metadata_rows.csv", "second_sheet.xlsx"]
TRAILING_ROWS = ["3200615.0,,1", "Total,,80", ",,80", "Total,80,80"]


def label_points(points, reference_classes):
    features = points.__geo_interface__["features"]
    for feature in features:
        x, y = feature["geometry"]["coordinates"]
        feature["properties"]["reference"] = int(reference_classes[int(TOP - y) // 10, int(x - LEFT) // 10])
    return features


@pytest.fixture
def named_map(tmp_path):
    tags = Legend.numbered(["forest", "shrub", "sand"]).to_tags()
    return write_raster(tmp_path / "map.tif", CLASSES, tags=tags)


@pytest.fixture
def uniform_map(tmp_path):
    return write_raster(tmp_path / "map.tif", np.ones((60, 60), np.uint8))


@pytest.fixture
def point_intervals(uniform_map):
    """The confidence intervals from one reference point for each of SQUARE_LABELS."""
    points = [make_point(10 * index, 0, label=label) for index, label in enumerate(SQUARE_LABELS)]
    return assess_accuracy(uniform_map, reference=points, class_field="label").areas.column("ci95_km2")


@pytest.fixture
def table_directory(data):
    return data / "cases/point_tables"


@pytest.fixture
def table_path(request, table_directory, tmp_path):
    """A file of TABLE_NAMES, or plain.csv followed by one of TRAILING_ROWS."""
    if request.param in TABLE_NAMES:
        return table_directory / request.param
    path = tmp_path / "points.csv"
    path.write_text((table_directory / "plain.csv").read_text() + request.param + "\n")
    return path


@pytest.fixture
def assess_table(process, table_directory):
    def assess(path):
        class_map = table_directory / "map.tif"
        return process("assessaccuracy", INPUT=class_map, REFERENCE=path, CLASS_FIELD="truth")["AREAS_JSON"]

    return assess


def test_stratified_estimate_matches_stehman_example():
    """Stehman (2014), International Journal of Remote Sensing 35(13), table 2."""
    map_classes, reference_classes = (
        np.array(["ABCD".index(letter) for letter in text])
        for text in ("AAAAAAABBBABBBBBBBBBBBCCCCCCBBDDDDDDDDDD", "AAAAACBABCABBBBBAABBCCCCCDDBBADDDDDDDCCB")
    )
    strata = np.arange(40) // 10
    samples = accuracy.SampleUnits(np.arange(40), strata, map_classes, reference_classes, *np.ones((2, 40)))
    estimate = accuracy.StratifiedEstimate.from_samples(samples, np.array([0.4, 0.3, 0.2, 0.1]), 4)
    assert accuracy.compute_overall_accuracy(estimate.matrix) == pytest.approx(0.63)
    assert estimate.area_fractions[[0, 2]] == pytest.approx([0.35, 0.20])
    assert estimate.intervals[[0, 2]] / 1.96 == pytest.approx([0.082, 0.064], abs=5e-4)
    assert accuracy.compute_users_accuracy(estimate.matrix)[1] == pytest.approx(0.574, abs=5e-4)
    assert accuracy.compute_producers_accuracy(estimate.matrix)[1] == pytest.approx(0.794, abs=5e-4)


def test_points_stratified_by_another_map_require_strata(data):
    directory = data / "cases/other_strata"
    with pytest.raises(TerraSiftError, match="STRATA"):
        assess_accuracy(directory / "map_b.tif", reference=directory / "points.gpkg", class_field="reference")


def test_strata_map_weights_the_estimates(process, data):
    directory = data / "cases/other_strata"
    results = process(
        "assessaccuracy",
        INPUT=directory / "map_b.tif",
        REFERENCE=directory / "points.gpkg",
        CLASS_FIELD="reference",
        STRATA=directory / "map_a.tif",
    )
    assert json.loads(results["AREAS_JSON"])[1]["adjusted_km2"] == pytest.approx(3.6, abs=0.005)
    assert results["WEIGHTED_ACCURACY"] == pytest.approx(0.951, abs=5e-4)


def test_sampled_points_record_their_strata(tmp_path):
    strata = np.where(np.arange(60) < 4, 2, 1).astype(np.uint8)[None].repeat(60, axis=0)
    strata_map = write_raster(tmp_path / "strata.tif", strata)
    class_map = write_raster(tmp_path / "map.tif", CLASSES)
    points = label_points(sample_points(strata_map, count=200), strata)
    implicit = assess_accuracy(class_map, reference=points, class_field="reference")
    explicit = assess_accuracy(class_map, reference=points, class_field="reference", strata=strata_map)
    expected_km2 = [0.336 * 1.0008, 0.024 * 1.0008, 0]
    assert implicit.areas.column("adjusted_km2") == pytest.approx(expected_km2, abs=1e-5)
    assert implicit.weighted_accuracy == pytest.approx(explicit.weighted_accuracy)


def test_reference_polygon_counts_as_one_sample(uniform_map, point_intervals):
    squares = [
        make_box(10 * index, 0, 10 * index + 8, 8, label=label) for index, label in enumerate(SQUARE_LABELS)
    ]
    assessment = assess_accuracy(uniform_map, reference=squares, class_field="label")
    assert assessment.areas.column("ci95_km2") == pytest.approx(point_intervals)


def test_reference_raster_patch_counts_as_one_sample(uniform_map, point_intervals, tmp_path):
    squares = np.zeros((60, 60), np.uint8)
    squares[:8] = np.where(np.arange(60) % 10 < 8, np.repeat(SQUARE_LABELS, 10), 0)
    reference = write_raster(tmp_path / "reference.tif", squares)
    assessment = assess_accuracy(uniform_map, reference_raster=reference, unlabelled=0)
    assert assessment.areas.column("ci95_km2") == pytest.approx(point_intervals)


def test_mistyped_label_is_rejected(named_map):
    points = [make_point(0, 0, label="sand"), make_point(5, 5, label="shurb")]
    with pytest.raises(TerraSiftError, match='"shurb" looks like a mistyped "shrub"'):
        assess_accuracy(named_map, reference=points, class_field="label")


@pytest.mark.parametrize("field", ["name", "class"])
def test_field_that_contains_map_classes_is_rejected_as_reference(named_map, field):
    with pytest.raises(TerraSiftError, match="CLASS_FIELD"):
        assess_accuracy(named_map, reference=sample_points(named_map, count=30), class_field=field)


@pytest.mark.parametrize(
    ("label", "name", "expected"),
    [
        ("forrest", "Forest", True),
        ("gras", "grass", True),
        ("land", "sand", False),
        ("crop a", "crop b", False),
        ("class1", "class2", False),
        ("sea", "tea", False),
    ],
)
def test_is_typo_of_distinguishes_typos_from_similar_names(label, name, expected):
    assert is_typo_of(label, name) is expected


def test_number_of_points_on_nodata_is_logged(data):
    directory, (run, log) = data / "cases/points_on_nodata", make_logged_run()
    assess_accuracy(directory / "map.tif", reference=directory / "ref.gpkg", class_field="truth", run=run)
    assert any("5 of 80" in line for line in log)


@pytest.mark.parametrize("table_path", [*TABLE_NAMES, *TRAILING_ROWS], indirect=True)
def test_algorithm_reads_spreadsheet_export_like_simple_csv(assess_table, table_directory, table_path):
    assert assess_table(table_path) == assess_table(table_directory / "plain.csv")


@pytest.mark.parametrize("table_path", [*TABLE_NAMES[:2], *TRAILING_ROWS], indirect=True)
def test_workflow_reads_spreadsheet_export_like_simple_csv(assess_table, table_directory, table_path):
    points = Features.from_input(table_path)
    assessment = assess_accuracy(table_directory / "map.tif", reference=points, class_field="truth")
    assert assessment.areas.to_json() == assess_table(table_directory / "plain.csv")
