import csv

import numpy as np
import pytest
from support.rasters import LEFT, PIXEL_KM2, TOP, make_box, make_class_blobs, make_point, write_raster
from support.scenes import make_logged_run
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend
from terrasift.core.workflows.assess_accuracy import assess_accuracy
from terrasift.core.workflows.sample_points import sample_points

TRUTH = make_class_blobs((200, 200), 3)
PREDICTED = np.where(
    np.random.default_rng(0).random(TRUTH.shape) < 0.25, make_class_blobs((200, 200), 3, seed=1), TRUTH
)
HALVES = [make_box(0, 0, 100, 200, half="west"), make_box(100, 0, 200, 200, half="east")]


def label_points(points, truth=TRUTH):
    """Return the features of a point table, with the true class in the field "reference"."""
    features = points.__geo_interface__["features"]
    for feature, (x, y) in zip(features, points.points):
        feature["properties"]["reference"] = str(truth[int(TOP - y) // 10, int(x - LEFT) // 10])
    return features


@pytest.fixture(scope="module")
def map_path(tmp_path_factory):
    return write_raster(tmp_path_factory.mktemp("map") / "map.tif", PREDICTED)


@pytest.fixture(scope="module")
def points(map_path):
    return label_points(sample_points(map_path, count=300))


@pytest.fixture(scope="module")
def zoned(map_path, points):
    """An assessment by halves of the map. Its report is next to the map."""
    report = map_path.with_name("report.html")
    return assess_accuracy(
        map_path, reference=points, class_field="reference", zones=HALVES, zone_field="half", report=report
    )


@pytest.fixture(scope="module")
def olofsson_example(data, tmp_path_factory):
    """The assessment of the worked example in Olofsson et al. (2014), and its published confusion matrix."""
    with (data / "accuracy-olofsson-2014/error_matrix.csv").open() as file:
        (_, *names, _), *rows = csv.reader(file)
    table = np.array([row[1:] for row in rows], int)
    matrix, pixel_counts = table[:, :-1], table[:, -1]
    classes = np.repeat(np.arange(1, 5, dtype=np.uint8), pixel_counts).reshape(-1, 2000)
    directory = tmp_path_factory.mktemp("olofsson")
    path = write_raster(
        directory / "map.tif", classes, crs=None, transform=None, tags=Legend.numbered(names).to_tags()
    )
    points = [
        {
            "geometry": {
                "type": "Point",
                "coordinates": [column + 0.5, -0.5 - (classes[:, 0] == code).argmax()],
            },
            "properties": {"label": name},
        }
        for code, row in enumerate(matrix, 1)
        for column, name in enumerate(np.repeat(names, row).tolist())
    ]
    result = assess_accuracy(
        path, reference=points, class_field="label", pixel_size=30, report=directory / "report.html"
    )
    return result, matrix


@pytest.mark.parametrize(
    ("column", "hectares"),
    [("adjusted_km2", [21158, 11686, 285770, 581386]), ("ci95_km2", [6158, 3756, 15510, 16282])],
)
def test_areas_match_olofsson(olofsson_example, column, hectares):
    result, _ = olofsson_example
    assert [round(100 * km2) for km2 in result.areas.column(column)] == hectares


def test_weighted_accuracy_matches_olofsson(olofsson_example):
    result, _ = olofsson_example
    assert result.weighted_accuracy == pytest.approx(0.9465, abs=5e-5)


def test_confusion_matrix_matches_olofsson(olofsson_example):
    result, matrix = olofsson_example
    assert [list(row[2:]) for row in result.matrix.rows] == matrix.tolist()


def test_intervals_cover_true_area(tmp_path):
    truth = (make_class_blobs((100, 100), 4) == 0).astype(np.uint8)
    path = write_raster(tmp_path / "map.tif", truth ^ (np.random.default_rng(0).random(truth.shape) < 0.15))
    covered_count = 0
    for seed in range(30):
        points = label_points(sample_points(path, count=200, seed=seed), truth)
        _, estimate = assess_accuracy(path, reference=points, class_field="reference").areas
        covered_count += abs(estimate["adjusted_km2"] - truth.mean() * 1.0008) <= estimate["ci95_km2"]
    assert covered_count >= 26


def test_olofsson_sample_size_achieves_requested_precision(map_path):
    points = sample_points(map_path, precision=3, expected_accuracy=83)
    assert len(points) == pytest.approx(0.83 * 0.17 / (0.03 / 1.96) ** 2, rel=0.02)
    result = assess_accuracy(map_path, reference=label_points(points), class_field="reference")
    assert result.accuracy_ci95 == pytest.approx(0.03, rel=0.12)


def test_reference_raster_excludes_unlabelled_pixels_and_adds_missing_class(tmp_path):
    path = write_raster(tmp_path / "map.tif", np.array([[1, 1, 1, 2, 2, 2]], np.uint8))
    reference = write_raster(tmp_path / "reference.tif", np.array([[1, 1, 0, 2, 3, 0]], np.uint8))
    result = assess_accuracy(path, reference_raster=reference, unlabelled=0)
    assert [row[2:] for row in result.matrix.rows] == [(2, 0, 0), (0, 1, 1), (0, 0, 0)]
    assert result.overall_accuracy == 0.75


def test_estimates_are_none_with_unsampled_class(tmp_path):
    path = write_raster(tmp_path / "map.tif", np.array([[1, 1, 2, 2]], np.uint8))
    result = assess_accuracy(
        path, reference=[make_point(0, 0, label=1), make_point(1, 0, label=1)], class_field="label"
    )
    assert result.areas.column("adjusted_km2") == [None, None]
    assert result.weighted_accuracy is None


def test_reference_with_unrelated_labels_is_rejected(tmp_path):
    path = write_raster(tmp_path / "map.tif", np.array([[1, 1, 2, 2]], np.uint8))
    with pytest.raises(TerraSiftError, match="expected labels among: 1, 2"):
        assess_accuracy(path, reference=[make_point(0, 0, label="sand")], class_field="label")


def test_unsure_points_are_excluded_with_one_warning(map_path):
    points = [make_point(column, 3, label=str(PREDICTED[3, column])) for column in range(150)]
    run, log = make_logged_run()
    result = assess_accuracy(
        map_path, reference=[*points, make_point(9, 9, label="Unsure")], class_field="label", run=run
    )
    assert result.overall_accuracy == 1
    assert len(result.areas) == 3
    assert "Samples marked unsure: 1 of 151." in "\n".join(log)
    assert "no class" not in "\n".join(log)


def test_zoned_areas_have_row_for_each_zone_and_class(zoned):
    assert zoned.areas.column("zone") == ["west"] * 3 + ["east"] * 3


def test_zone_estimates_match_assessment_of_clipped_map(zoned, points, tmp_path):
    west = assess_accuracy(
        write_raster(tmp_path / "west.tif", PREDICTED[:, :100]), reference=points, class_field="reference"
    )
    for column in ("adjusted_km2", "ci95_km2", "users_accuracy"):
        assert zoned.areas.column(column)[:3] == pytest.approx(west.areas.column(column))


def test_zone_sample_sizes_sum_to_point_count(zoned):
    assert sum(zoned.areas.column("samples")) == 3 * 300  # repeated for each of the three classes


@pytest.mark.usefixtures("zoned")
def test_report_states_confidence_level(map_path):
    assert "with 95 % confidence" in map_path.with_name("report.html").read_text()


def test_undersampled_zone_has_area_but_no_estimate(map_path, points):
    zones = [make_box(0, 0, 12, 12, name="corner"), make_box(300, 0, 310, 9, name="outside")]
    run, log = make_logged_run()
    result = assess_accuracy(
        map_path, reference=points, class_field="reference", zones=zones, zone_field="name", run=run
    )
    assert sum(result.areas.column("area_km2")) == pytest.approx(144 * PIXEL_KM2, rel=1e-4)
    assert set(result.areas.column("adjusted_km2")) == {None}
    assert "outside (0)" in "\n".join(log)


def test_zones_with_reference_raster_are_rejected(map_path):
    with pytest.raises(TerraSiftError, match="ZONES requires REFERENCE samples"):
        assess_accuracy(map_path, reference_raster=map_path, zones=HALVES)
