"""Fuzzy c-means agrees with scikit-fuzzy and scikit-learn."""

import pytest
from support.clustering import INITIAL_CENTRES, POINTS
from terrasift.core.clustering.method.feature_space import assign_points
from terrasift.core.clustering.method.fuzzy_c_means import (
    KMEANS_FUZZINESS,
    compute_cluster_sums,
    compute_memberships,
    fit_centres,
)


@pytest.mark.parametrize("fuzziness", [1.5, 2, 2.7])
def test_iterations_match_scikit_fuzzy(fuzziness):
    import skfuzzy

    initial_memberships = compute_memberships(POINTS, INITIAL_CENTRES, fuzziness).astype(float)
    expected_centres, expected_memberships, *_ = skfuzzy.cmeans(
        POINTS.astype(float), c=4, m=fuzziness, error=0, maxiter=12, init=initial_memberships
    )
    centres = INITIAL_CENTRES
    for _ in range(12):
        centres = compute_cluster_sums(POINTS, centres, fuzziness).update_centres(centres)
    assert centres == pytest.approx(expected_centres, abs=1e-4)
    assert compute_memberships(POINTS, centres, fuzziness) == pytest.approx(expected_memberships, abs=1e-4)
    assert (assign_points(POINTS, centres) == expected_memberships.argmax(axis=0)).all()


def test_kmeans_fuzziness_matches_scikit_learn():
    from sklearn.cluster import KMeans

    expected = KMeans(4, init=INITIAL_CENTRES, n_init=1, tol=0).fit(POINTS.T)
    fit = fit_centres(POINTS, INITIAL_CENTRES, KMEANS_FUZZINESS)
    assert fit.centres == pytest.approx(expected.cluster_centers_, abs=1e-3)
    assert fit.history[-1] == pytest.approx(expected.inertia_, rel=1e-4)


def test_point_on_centre_has_full_membership():
    memberships = compute_memberships(POINTS[:, :1].copy(), POINTS[:, :3].T, 1.5)
    assert memberships[:, 0] == pytest.approx([1, 0, 0])
