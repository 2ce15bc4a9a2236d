import numpy as np
import pytest
from sklearn import metrics
from terrasift.core.metrics.validity import ClusterValidity, compute_pbm_index, compute_silhouette

RNG = np.random.default_rng(0)
LABELS = np.append(RNG.integers(3, size=499), 3)
POINTS = (RNG.normal(0, 1, (4, 500)) + 2 * LABELS).astype(np.float32)


def test_silhouette_matches_scikit_learn():
    expected = metrics.silhouette_score(POINTS.T, LABELS)
    assert compute_silhouette(POINTS, LABELS) == pytest.approx(expected, abs=1e-5)


def test_wb_index_matches_rescaled_calinski_harabasz_score():
    between_over_within = metrics.calinski_harabasz_score(POINTS.T, LABELS) * 3 / 496
    assert ClusterValidity.from_labels(POINTS, LABELS).index == pytest.approx(
        between_over_within / 4, rel=1e-4
    )


def test_pbm_index_matches_manual_calculation():
    actual = compute_pbm_index(np.array([[0.0, 2, 10, 12]]), np.array([0, 0, 1, 1]))
    assert actual == pytest.approx((20 / 4 * 10 / 2) ** 2)
