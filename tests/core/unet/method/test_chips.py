import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import jaccard_score
from terrasift.core.metrics.segmentation import compute_mean_iou
from terrasift.core.unet.method.chips import UNLABELLED, compute_chip_confusion, select_validation_groups

SEEDS = st.integers(0, 2**16)


@given(SEEDS)
def test_mean_iou_of_labelled_pixels_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, predicted = rng.integers(-1, 20, (40, 30), np.int8), rng.integers(0, 20, (40, 30))
    is_labelled = labels != UNLABELLED
    expected = jaccard_score(labels[is_labelled], predicted[is_labelled], average="macro")
    assert compute_mean_iou(compute_chip_confusion(labels, predicted, 20)) == pytest.approx(expected)


@given(SEEDS)
def test_validation_groups_do_not_exceed_half_of_each_class(seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(0, 1000, (12, 4)) * (rng.random((12, 4)) < 0.4)
    selected = select_validation_groups(dict(enumerate(counts)), rng)
    assert (2 * counts[selected].sum(axis=0) <= counts.sum(axis=0)).all()


def test_validation_groups_include_each_class_that_has_several_groups():
    group_counts = dict(enumerate(np.eye(3, dtype=int)[[0] * 20 + [1] * 4 + [2]] * 50))
    selected = select_validation_groups(group_counts, np.random.default_rng(0))
    assert sum(group_counts[group] for group in selected).tolist() == [150, 50, 0]
