"""Each metric is compared with an independent implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt
from skimage.metrics import peak_signal_noise_ratio, variation_of_information
from skimage.segmentation import find_boundaries
from sklearn.metrics import f1_score, jaccard_score, rand_score
from support.rasters import make_class_blobs, read_band, write_raster
from terrasift.core.base.errors import TerraSiftError
from terrasift.core.legend import Legend
from terrasift.core.workflows.compare_segmentation import compare_segmentation

THREE_CLASSES = make_class_blobs((40, 40), 3, sigma=3) + 1
PERMUTED_CLASSES = THREE_CLASSES % 3 + 1
MASK = make_class_blobs((40, 40), 2)
WIDE_PREDICTED, WIDE_REFERENCE = make_class_blobs((60, 2500), 2, 1), make_class_blobs((60, 2500), 2, 2)
WIDE_IMAGE = (np.random.default_rng(0).integers(0, 100, (3, 60, 2500)) + 100 * WIDE_REFERENCE).astype(
    np.uint8
)


def compare_arrays(directory, predicted, reference, image=None, **options):
    paths = (
        write_raster(directory / "map.tif", predicted),
        write_raster(directory / "reference.tif", reference),
    )
    image_path = None if image is None else write_raster(directory / "image.tif", image)
    return compare_segmentation(*paths, image_path, **options)


def write_named_map(path, codes, names):
    return write_raster(path, codes, tags=Legend.numbered(names).to_tags())


def compute_reference_gce(first, second):
    """Compute the global consistency error from Martin's per-pixel definition."""
    first_groups, second_groups = (labels.reshape(-1, 1) == labels.ravel() for labels in (first, second))
    directions = (first_groups, second_groups), (second_groups, first_groups)
    return min(((source & ~target).sum(axis=1) / source.sum(axis=1)).mean() for source, target in directions)


def compute_reference_bde(first, second):
    edges = [find_boundaries(labels, mode="thick") for labels in (first, second)]
    return np.mean(
        [distance_transform_edt(~target)[source].mean() for source, target in (edges, edges[::-1])]
    )


@pytest.fixture(scope="module")
def wide_scores(tmp_path_factory):
    """Scores of two masks that span several tiles and have different non-zero codes."""
    return compare_arrays(tmp_path_factory.mktemp("wide"), WIDE_PREDICTED, WIDE_REFERENCE * 255, WIDE_IMAGE)


@pytest.fixture(scope="module")
def empty_scores(tmp_path_factory):
    empty = np.zeros((20, 20), np.uint8)
    return compare_arrays(tmp_path_factory.mktemp("empty"), empty, empty, empty + 9)


@pytest.fixture
def mask_with_nodata(tmp_path):
    return write_raster(tmp_path / "masked.tif", np.where(np.eye(40), np.uint8(255), MASK), nodata=255)


@given(st.integers(0, 1000), st.integers(3, 6), st.integers(3, 6))
def test_multiclass_scores_match_independent_implementations(
    tmp_path, seed, predicted_count, reference_count
):
    predicted = make_class_blobs((30, 40), predicted_count, seed, sigma=2)
    reference = make_class_blobs((30, 40), reference_count, seed + 1, sigma=2)
    scores, flattened = compare_arrays(tmp_path, predicted, reference), (reference.ravel(), predicted.ravel())
    assert scores.iou == pytest.approx(jaccard_score(*flattened, average="macro"))
    assert scores.f1 == pytest.approx(f1_score(*flattened, average="macro"))
    assert scores.pri == pytest.approx(rand_score(*flattened))
    assert scores.voi == pytest.approx(variation_of_information(reference, predicted).sum())
    assert scores.gce == pytest.approx(compute_reference_gce(predicted, reference))
    assert scores.bde == pytest.approx(compute_reference_bde(predicted, reference))


def test_fidelity_is_none_without_image(tmp_path):
    scores = compare_arrays(tmp_path, PERMUTED_CLASSES, THREE_CLASSES)
    assert scores.psnr is None
    assert scores.fsim is None


def test_iou_of_masks_is_that_of_non_zero_class(wide_scores):
    assert wide_scores.iou == pytest.approx(jaccard_score(WIDE_REFERENCE.ravel(), WIDE_PREDICTED.ravel()))


def test_bde_includes_boundaries_between_tiles(wide_scores):
    assert wide_scores.bde == pytest.approx(compute_reference_bde(WIDE_PREDICTED, WIDE_REFERENCE))


def test_psnr_matches_scikit_image(wide_scores):
    class_means = np.array([WIDE_IMAGE[:, code == WIDE_PREDICTED].mean(axis=1) for code in (0, 1)]).T
    expected = peak_signal_noise_ratio(WIDE_IMAGE * 1.0, class_means[:, WIDE_PREDICTED], data_range=255)
    assert wide_scores.psnr == pytest.approx(expected)


def test_unnamed_classes_are_paired_by_value(tmp_path):
    assert compare_arrays(tmp_path, PERMUTED_CLASSES, THREE_CLASSES).iou == 0


def test_match_by_overlap_pairs_permuted_classes(tmp_path):
    assert compare_arrays(tmp_path, PERMUTED_CLASSES, THREE_CLASSES, match_by_overlap=True).iou == 1


def test_named_classes_are_paired_by_name(tmp_path):
    first = write_named_map(tmp_path / "a.tif", THREE_CLASSES, ["oil", "sea", "land"])
    second = write_named_map(tmp_path / "b.tif", PERMUTED_CLASSES, ["Land", "Oil", "Sea"])
    assert compare_segmentation(first, second).iou == 1


def test_class_names_are_paired_between_languages(tmp_path):
    codes = make_class_blobs((30, 30), 2).astype(np.uint8)
    english = write_named_map(tmp_path / "a.tif", 1 + codes, ["Cropland", "Wetland"])
    translated = write_named_map(tmp_path / "b.tif", 2 - codes, ["Humedal", "耕地"])
    assert compare_segmentation(english, translated).iou == 1


@pytest.mark.parametrize("metric", ["iou", "f1", "bde", "psnr", "fsim"])
def test_undefined_metric_of_empty_masks_is_none(empty_scores, metric):
    assert getattr(empty_scores, metric) is None


@pytest.mark.parametrize(("metric", "expected"), [("pri", 1), ("voi", 0), ("gce", 0)])
def test_partition_metric_of_empty_masks_is_optimal(empty_scores, metric, expected):
    assert getattr(empty_scores, metric) == expected


def test_nodata_pixels_are_excluded(tmp_path, mask_with_nodata):
    scores = compare_segmentation(mask_with_nodata, write_raster(tmp_path / "reference.tif", MASK))
    assert scores.iou == 1
    assert scores.bde == 0


def test_maps_without_common_valid_pixels_are_rejected(tmp_path, mask_with_nodata):
    with pytest.raises(TerraSiftError, match="no valid area in common"):
        compare_segmentation(mask_with_nodata, write_raster(tmp_path / "nodata.tif", MASK * 0, nodata=0))


def test_fsim_of_segmented_rgb_image_matches_piq_0_8(tmp_path, data):
    peppers = read_band(data / "classic-images/peppers.png", [1, 2, 3])
    classes = peppers[0] // 86
    assert compare_arrays(tmp_path, classes, classes, peppers).fsim == pytest.approx(0.674142, abs=1e-5)
