"""The layout of the reference counts, from which accuracy is estimated.

The counts are an int64 array with one row for each sample unit, stratum and predicted class. A unit is one shape of
a reference feature, or one patch of a reference raster. STRATUM, PREDICTED and REFERENCE are class codes. A row may
pool UNIT_COUNT identical units, and PIXEL_COUNT is then their sum.
"""

from __future__ import annotations

import numpy as np

from ..legend import Legend
from ..metrics.accuracy import SampleUnits

COLUMN_COUNT = 7
UNIT, FEATURE, STRATUM, PREDICTED, REFERENCE, PIXEL_COUNT, UNIT_COUNT = range(COLUMN_COUNT)


def make_empty_counts() -> np.ndarray:
    """Return an array of reference counts that has no rows."""
    return np.empty((0, COLUMN_COUNT), np.int64)


def to_sample_units(counts: np.ndarray, legend: Legend, stratum_indices: np.ndarray) -> SampleUnits:
    """Convert reference counts to sample units, with class codes replaced by their indices in `legend`."""
    order = np.argsort(legend.codes)
    predicted, reference = (
        order[np.searchsorted(legend.codes, counts[:, column], sorter=order)]
        for column in (PREDICTED, REFERENCE)
    )
    return SampleUnits(
        unit=counts[:, UNIT],
        stratum=stratum_indices,
        predicted=predicted,
        reference=reference,
        pixel_count=counts[:, PIXEL_COUNT],
        unit_count=counts[:, UNIT_COUNT],
    )
