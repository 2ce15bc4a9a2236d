import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support.series import simulate_tied_series
from terrasift.core.timeseries.method.sen_slope import compute_sen_slopes


@given(st.integers(8, 45), st.integers(0, 99))
def test_sen_slopes_equal_scipy_with_ties_and_missing_values(year_count, seed):
    values, times = simulate_tied_series(year_count, seed)
    expected = [
        stats.theilslopes(column[valid], times[valid])[0]
        for column, valid in zip(values.T, np.isfinite(values.T))
    ]
    assert compute_sen_slopes(values, times) == pytest.approx(expected, abs=1e-6)


@pytest.mark.filterwarnings("ignore:All-NaN")
@given(st.integers(2, 45), st.integers(0, 99), st.sampled_from([0, 0.05, 0.8]))
def test_sen_slopes_equal_exact_median_for_any_distribution(year_count, seed, missing_fraction):
    rng, times = np.random.default_rng(seed), np.arange(year_count, dtype=np.float32)
    shape = year_count, 25
    heavy_tailed = rng.standard_cauchy(shape) * 10.0 ** rng.integers(-20, 20, 25)
    binary = rng.integers(0, 2, shape)
    stepped = rng.normal(times[:, None] > rng.integers(0, year_count, 25), 0.01)
    periodic = np.resize(rng.random((year_count // 2, 25)), shape)
    linear = times[:, None] * rng.integers(-1, 2, 25) / 10
    values = np.hstack([heavy_tailed, binary, stepped, periodic, linear])
    values = np.where(rng.random(values.shape) < missing_fraction, np.nan, values).astype(np.float32)
    early, late = np.triu_indices(year_count, 1)
    slopes = (values[late] - values[early]) / (times[late] - times[early])[:, None]
    assert np.array_equal(compute_sen_slopes(values, times), np.nanmedian(slopes, axis=0), equal_nan=True)
