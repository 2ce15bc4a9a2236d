import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from terrasift.core.numerics.medians import compute_median_composite


@pytest.mark.filterwarnings("ignore:All-NaN slice")
@given(st.integers(1, 130), st.integers(1, 150), st.integers(0, 99))
def test_median_composite_equals_numpy_nanmedian(observation_count, pixel_count, seed):
    rng = np.random.default_rng(seed)
    stored = rng.integers(0, 50, (observation_count, 2, pixel_count)).astype(np.uint16)
    clear = rng.random((observation_count, pixel_count)) < 0.6
    scales, offsets = rng.uniform(0.5, 2, (2, observation_count, 2)).astype(np.float32)
    values = np.where(clear[:, None], stored * scales[..., None] + offsets[..., None], np.nan)
    actual = compute_median_composite(stored, clear, scales, offsets)
    assert np.allclose(actual, np.nanmedian(values, axis=0), equal_nan=True)
