"""A low-discrepancy order based on the golden ratio."""

from __future__ import annotations

import numpy as np


def make_low_discrepancy_order(count: int) -> np.ndarray:
    """Return a permutation of `range(count)` in which every prefix covers the range evenly."""
    return np.argsort(np.arange(count) * 0.6180339887498949 % 1, kind="stable")
