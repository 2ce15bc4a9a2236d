"""The multi_threshold workflow."""

import numpy as np
import pytest
from skimage.filters import threshold_multiotsu
from support.rasters import make_class_blobs, simulate_imagery, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.specifications.clustering import THRESHOLD_METHOD
from terrasift.core.workflows.multi_threshold import multi_threshold

GREY = (simulate_imagery(make_class_blobs((80, 90), 5), 1, noise=150)[0] // 12).clip(1, 250).astype(np.uint8)


def compute_within_class_variance(values, classes):
    return sum(values[classes == code].var() * (classes == code).sum() for code in np.unique(classes))


@pytest.fixture(
    scope="module",
    params=[(method, count) for method in THRESHOLD_METHOD.values for count in (1, 3)],
    ids=str,
)
def result(request, tmp_path_factory):
    method, count = request.param
    scene = write_raster(tmp_path_factory.mktemp("thresholds") / "grey.tif", GREY)
    result = multi_threshold(scene, thresholds=count, method=method)
    assert len(result.values) == count
    return result


def test_map_applies_returned_thresholds(result):
    assert (result.map.read() == 1 + np.digitize(GREY, result.values, right=True)).all()


def test_variance_is_no_higher_than_scikit_image(result):
    reference = np.digitize(GREY, threshold_multiotsu(GREY, len(result.values) + 1), right=True)
    actual = compute_within_class_variance(GREY, result.map.read())
    assert actual <= compute_within_class_variance(GREY, reference) * (1 + 1e-9)


@pytest.mark.parametrize("values", [GREY.astype(np.int16) * 100 - 9000, GREY * np.float32(1e-6), GREY + 1e4])
def test_classes_are_independent_of_data_type(tmp_path, values):
    expected = multi_threshold(write_raster(tmp_path / "grey.tif", GREY), thresholds=15)
    actual = multi_threshold(write_raster(tmp_path / "other.tif", values), thresholds=15)
    assert (actual.map.read() == expected.map.read()).all()


@pytest.mark.parametrize("expected", [[111, 171], [88, 140, 187]])
def test_jetplane_thresholds_match_reference(data, expected):
    assert multi_threshold(data / "classic-images/jetplane.png", thresholds=len(expected)).values == expected


def test_too_few_distinct_values_are_rejected(tmp_path):
    scene = write_raster(tmp_path / "grey.tif", make_class_blobs((30, 30), 3, sigma=1) + 1)
    with pytest.raises(TerraSiftError, match=r"THRESHOLDS is 3, .* only 3 distinct values"):
        multi_threshold(scene, thresholds=3)
