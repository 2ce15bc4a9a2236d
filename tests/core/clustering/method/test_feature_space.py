"""The feature space's kernels agree with numpy."""

import numpy as np
import pytest
from support.clustering import POINTS
from terrasift.core.clustering.method.feature_space import FeatureSpace, assign_points


@pytest.fixture(params=[1, 4, 7, 21])
def pixels(request):
    band_count = request.param
    return np.random.default_rng(band_count).normal(500, 90, (band_count, 1300)).astype(np.float32)


@pytest.fixture
def redundant_pixels():
    """Three bands in very different units, a duplicate band and a constant band."""
    return np.vstack([POINTS * [[1], [1000], [0.001]], POINTS[:1], np.full((1, 3001), 7)]).astype(np.float32)


def fit_space(pixels):
    return FeatureSpace.fit(pixels, np.roll(pixels, 1, axis=1))


def project_with_numpy(space, pixels):
    return space.axes.astype(float) @ (pixels - space.mean[:, None])


def test_project_matches_numpy(pixels):
    space = fit_space(pixels)
    assert space.project(pixels) == pytest.approx(project_with_numpy(space, pixels), abs=1e-5)


def test_assign_pixels_matches_numpy(pixels):
    space = fit_space(pixels)
    points = project_with_numpy(space, pixels)
    centres = points[:, [5, 0, 900, 0, 77]].T  # a tie goes to the first of two equal centres
    expected = np.square(points - centres[:, :, None]).sum(axis=1).argmin(axis=0)
    assert (space.assign_pixels(pixels, centres) == expected).all()


def test_assign_points_matches_assign_pixels(pixels):
    space = fit_space(pixels)
    points = space.project(pixels)
    centres = points[:, [5, 0, 900, 0, 77]].T
    assert (assign_points(points, centres) == space.assign_pixels(pixels, centres)).all()


def test_fit_ignores_duplicate_and_constant_bands(redundant_pixels):
    assert len(fit_space(redundant_pixels).axes) == 3


def test_to_bands_inverts_project(redundant_pixels):
    space = fit_space(redundant_pixels)
    actual = space.to_bands(space.project(redundant_pixels).T).T
    assert actual == pytest.approx(redundant_pixels, rel=1e-3, abs=2e-3)
