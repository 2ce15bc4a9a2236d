import numpy as np
import pytest
from terrasift.core.numerics.aligned_arrays import allocate_aligned


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "float64"])
def test_allocate_aligned_starts_on_cache_line(dtype):
    arrays = [allocate_aligned(length, dtype) for length in range(1, 40)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}


def test_allocate_aligned_returns_requested_length_and_value():
    assert allocate_aligned(5, np.int32, 7).tolist() == [7] * 5
