"""Membership smoothing agrees with SciPy."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from support.clustering import INITIAL_CENTRES, POINTS
from terrasift.core.clustering.method.fuzzy_c_means import compute_memberships
from terrasift.core.clustering.method.smoothing import smooth_memberships


def test_smoothing_is_gaussian_mean_of_valid_pixels():
    memberships = compute_memberships(POINTS[:, :3000].copy(), INITIAL_CENTRES, 2).reshape(4, 50, 60)
    valid = np.random.default_rng(0).random((50, 60)) > 0.2
    sums = gaussian_filter(memberships * valid, (0, 2, 2), mode="constant", truncate=3)
    smooth_memberships(memberships, valid, 2)
    assert memberships == pytest.approx(sums / sums.sum(axis=0), abs=1e-5)
