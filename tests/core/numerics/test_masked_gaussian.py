import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from terrasift.core.numerics.gaussian import MaskedGaussianFilter, compute_gaussian_radius


@given(st.integers(0, 1000), st.floats(0.5, 6))
def test_masked_gaussian_filter_returns_weighted_mean_of_valid_cells(seed, sigma):
    plane = np.random.default_rng(seed).random((30, 45), np.float32)
    valid = np.random.default_rng(seed + 1).random((30, 45), np.float32) > 0.3
    truncate = compute_gaussian_radius(sigma, 2.5) / sigma
    sums, weights = (
        ndimage.gaussian_filter(values, sigma, mode="constant", truncate=truncate)
        for values in (plane * valid, valid * 1.0)
    )
    assert MaskedGaussianFilter(valid, sigma)(plane)[valid] == pytest.approx(
        (sums / weights)[valid], abs=1e-5
    )
