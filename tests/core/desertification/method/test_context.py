"""Context features agree with a SciPy reference implementation."""

import numpy as np
import pytest
from scipy import ndimage
from terrasift.core.desertification.method.context import HALO, SCALES, TEXTURE_FLOOR, ContextExtractor

RNG = np.random.default_rng(0)
VALUES = ndimage.gaussian_filter(RNG.normal(100, 40, (5, 200, 220)), (0, 2, 2)).astype(np.float32)
VALID = RNG.random((200, 220)) > 0.2
CONTEXT = ContextExtractor.fit(VALUES.reshape(5, -1))
COMPONENTS = np.tensordot(CONTEXT.projection[:, :-1], VALUES, 1) + CONTEXT.projection[:, -1, None, None]


def test_components_are_uncorrelated_with_unit_variance():
    assert np.cov(COMPONENTS.reshape(3, -1)) == pytest.approx(np.eye(3), abs=1e-3)


def test_features_match_scipy():
    features = np.empty((12, 80, 100), np.float32)
    CONTEXT.compute_cells(VALUES * VALID, VALID, 0, 0).interpolate_into(features, HALO, HALO)

    texture = sum(
        abs(COMPONENTS[0] - np.roll(COMPONENTS[0], 1, axis)) * np.roll(VALID, 1, axis) for axis in (0, 1)
    )
    cells = (np.array([*COMPONENTS, texture, VALID]) * VALID).reshape(5, 50, 4, 55, 4).sum(axis=(2, 4))
    coordinates = (np.indices((80, 100)) + HALO - 1.5) / 4
    for sigma, actual in zip(SCALES, features.reshape(3, 4, 80, 100)):
        sums = ndimage.gaussian_filter(cells, (0, sigma, sigma), truncate=np.ceil(2 * sigma) / sigma)
        planes = [*sums[:3] / sums[4], np.log(sums[3] / sums[4] + TEXTURE_FLOOR)]
        expected = np.array([ndimage.map_coordinates(plane, coordinates, order=1) for plane in planes])
        assert actual == pytest.approx(expected, abs=1e-3)
