import numpy as np
import pytest
import terrasift
from support.rasters import LEFT, TOP, make_class_blobs, write_raster
from terrasift.core.base.change_scheme import ChangeScheme
from terrasift.core.workflows.sample_points import sample_points

# Two common classes, a rare one (7), one of three pixels (9), and nodata.
CLASSES = make_class_blobs((1200, 300), 2)
CLASSES[5:15, 5:15], CLASSES[-1, -3:], CLASSES[100:200] = 7, 9, 255


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    return sample_points(
        write_raster(tmp_path_factory.mktemp("map") / "map.tif", CLASSES, nodata=255), count=600
    )


def locate_pixels(points):
    columns, rows = ((np.array(points.points) - [LEFT, TOP]) // [10, -10]).astype(int).T
    return rows, columns


def test_points_are_distinct(points):
    assert len({tuple(coordinates) for coordinates in points.points}) == 600


def test_points_record_class_of_their_pixel(points):
    assert CLASSES[locate_pixels(points)].tolist() == points.column("class")


def test_rare_class_gets_minimum_allocation(points):
    assert points.column("class").count(7) == 50


def test_allocation_is_limited_to_pixel_count(points):
    assert points.column("class").count(9) == 3


def test_points_are_distributed_over_entire_map(points):
    rows, _ = locate_pixels(points)
    assert rows.std() > 300


def test_rare_classes_increase_sample_size(tmp_path):
    classes = np.zeros((200, 200), np.uint8)
    classes[:3] = [[1], [2], [3]]
    assert len(sample_points(write_raster(tmp_path / "rare.tif", classes), precision=4)) > 384 + 100


@pytest.mark.parametrize("suffix", [".tif", ".vrt"])
@pytest.mark.parametrize("options", [{}, {"desert_classes": [3]}, {"desert_classes": [3, 2], "graded": True}])
def test_scheme_of_change_points_reproduces_change_map(tmp_path, options, suffix):
    dates = np.random.default_rng(0).integers(1, 4, (2, 30, 30), np.uint8)
    paths = [write_raster(tmp_path / f"{index}.tif", classes) for index, classes in enumerate(dates)]
    change = terrasift.detect_change(*paths, tmp_path / f"change{suffix}", **options)

    points = terrasift.sample_points(change.map, count=60)

    for point, (x, y) in zip(points, points.points):
        before, after = dates[:, int((TOP - y) // 10), int((x - LEFT) // 10)]
        assert (
            ChangeScheme.from_json(point["scheme"]).get_change_name(str(before), str(after)) == point["name"]
        )


@pytest.mark.parametrize(
    "text", [None, "", '{"class_names":["a"', '{"class_names":["a"],"change_names":[],"codes":[]}']
)
def test_invalid_change_scheme_is_ignored(text):
    assert ChangeScheme.from_json(text) is None
