"""Picture fuzzy degrees satisfy the paper's equations."""

import numpy as np
import pytest
from support.clustering import INITIAL_CENTRES, POINTS
from terrasift.core.clustering.method.fuzzy_c_means import compute_memberships
from terrasift.core.clustering.method.picture_fuzzy import compute_picture_degrees, rank_memberships


@pytest.fixture
def memberships():
    return compute_memberships(POINTS, INITIAL_CENTRES, 2)


def test_degrees_match_worked_example():
    memberships = np.array([[0.7], [0.2], [0.1]], np.float32)
    degrees = compute_picture_degrees(memberships, 0.6)
    assert degrees.compute_positive(memberships)[:, 0] == pytest.approx([0.4047, 0.1227, 0.0613], abs=1e-4)
    assert degrees.neutral[:, 0] == pytest.approx([0.2362, 0.2138, 0.2142], abs=1e-4)
    assert degrees.refusal[:, 0] == pytest.approx([0.2701, 0.3695, 0.3679], abs=1e-4)


@pytest.mark.parametrize("exponent", [0.2, 0.6, 1])
def test_degrees_satisfy_constraints(memberships, exponent):
    degrees = compute_picture_degrees(memberships, exponent)
    assert (degrees.compute_positive(memberships) + degrees.neutral + degrees.refusal).max() <= 1.01
    assert (degrees.neutral + degrees.refusal / 4).sum(axis=0) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(("exponent", "tolerance"), [(0.3, 5e-4), (0.6, 1e-4), (0.9, 1e-4)])
@pytest.mark.parametrize("cluster_count", [1, 2, 7, 30])
def test_degrees_are_fixed_point_of_equations(exponent, tolerance, cluster_count):
    w = np.ascontiguousarray(np.random.default_rng(0).dirichlet([0.3] * cluster_count, 600).T)
    xi = np.zeros_like(w)
    for _ in range(50):
        eta = np.exp(-xi) / np.exp(-xi).sum(axis=0) * (1 - xi.mean(axis=0))
        s = np.minimum(w / (2 - xi) + eta, 1)
        xi = 1 - s - (1 - s**exponent) ** (1 / exponent)
    degrees = compute_picture_degrees(w.astype(np.float32), exponent)
    assert degrees.refusal == pytest.approx(xi, abs=tolerance)
    assert degrees.neutral == pytest.approx(eta, abs=tolerance)


def test_rank_memberships_returns_index_of_largest(memberships):
    assert (rank_memberships(memberships)[0] == memberships.argmax(axis=0)).all()


def test_rank_memberships_returns_ratio_of_two_largest(memberships):
    ascending = np.sort(memberships, axis=0)
    assert rank_memberships(memberships)[1] == pytest.approx(ascending[-2] / ascending[-1])
