import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.series import simulate_tied_series
from terrasift.core.timeseries.method.mann_kendall import compute_mann_kendall, compute_p_values


@given(st.integers(8, 45), st.integers(0, 99))
def test_mann_kendall_counts_valid_years(year_count, seed):
    values, _ = simulate_tied_series(year_count, seed)
    _, year_counts = compute_mann_kendall(values)
    assert np.array_equal(year_counts, np.isfinite(values).sum(axis=0))


@given(st.integers(8, 45), st.integers(0, 99))
def test_p_values_equal_pymannkendall_with_ties_and_missing_values(year_count, seed):
    pymannkendall = pytest.importorskip("pymannkendall")
    values, _ = simulate_tied_series(year_count, seed)
    z, _ = compute_mann_kendall(values)
    expected = [pymannkendall.original_test(column[np.isfinite(column)]).p for column in values.T]
    assert compute_p_values(z) == pytest.approx(expected, abs=1e-9)
