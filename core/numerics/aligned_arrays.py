"""Workspaces for vectorised kernels, aligned to the processor's cache lines."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

CACHE_LINE_BYTES = 64


def allocate_aligned(length: int, dtype: DTypeLike, fill_value: float = 0) -> np.ndarray:
    """Return a 1-D array of `length` copies of `fill_value` that starts on a cache line.

    Without the alignment, every wide SIMD load would straddle two cache lines.
    """
    itemsize = np.dtype(dtype).itemsize
    buffer = np.full(length + CACHE_LINE_BYTES // itemsize, fill_value, dtype)
    start = -buffer.ctypes.data % CACHE_LINE_BYTES // itemsize
    return buffer[start : start + length]
