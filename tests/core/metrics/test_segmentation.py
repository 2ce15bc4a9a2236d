import numpy as np
import pytest
from terrasift.core.metrics.segmentation import compute_class_ious, compute_mean_iou

MATRIX_WITH_EMPTY_COLUMN = np.array([[3, 0], [1, 0]])


def test_class_iou_is_nan_without_reference_pixels():
    np.testing.assert_array_equal(compute_class_ious(MATRIX_WITH_EMPTY_COLUMN), [0.75, np.nan])


def test_mean_iou_excludes_class_without_reference_pixels():
    assert compute_mean_iou(MATRIX_WITH_EMPTY_COLUMN) == 0.75


def test_class_ious_include_zero_for_each_unmatched_class():
    contingency = np.array([[1, 6, 1], [4, 0, 0]])
    assert compute_class_ious(contingency, [(0, 1), (1, 0)]) == pytest.approx([6 / 8, 4 / 5, 0])
