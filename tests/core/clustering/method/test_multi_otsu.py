"""Fine histograms are exact and mergeable."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from terrasift.core.clustering.method.multi_otsu import FineHistogram

for_random_scales = given(
    seed=st.integers(0, 999), power=st.integers(-30, 30), mean=st.sampled_from([0, 3, -1e5])
)


def sample_sorted_values(seed, power, mean):
    return (np.sort(np.random.default_rng(seed).normal(mean, 1, 3000)) * 10.0**power).astype(np.float32)


@for_random_scales
def test_merge_equals_histogram_of_all_values(seed, power, mean):
    values = sample_sorted_values(seed, power, mean)
    first, second, *others = map(FineHistogram.from_values, np.split(values, [1, 40, 2000]))
    merged = FineHistogram.merge([FineHistogram.merge([second, first]), *others])
    expected = FineHistogram.from_values(values)
    assert np.array_equal(merged.counts, expected.counts)
    assert np.array_equal(merged.maxima, expected.maxima)


@for_random_scales
def test_cumulative_counts_equal_ranks_of_maxima(seed, power, mean):
    values = sample_sorted_values(seed, power, mean)
    histogram = FineHistogram.from_values(values)
    assert np.array_equal(histogram.counts.cumsum(), np.searchsorted(values, histogram.maxima, side="right"))


@pytest.mark.parametrize("minimum", [0, -32768])
def test_every_16_bit_value_has_separate_bin(minimum):
    histogram = FineHistogram.from_values(np.arange(minimum, minimum + 65536, dtype=np.float32))
    assert (histogram.counts == 1).all()
