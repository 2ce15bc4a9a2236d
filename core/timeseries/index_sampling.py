"""Sampling the values of a vegetation index, to detect its scale and undeclared fill."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from ..i18n import tr
from ..imagery.reader import Reader
from ..imagery.stored_raster import ValueRanges
from ..numerics.low_discrepancy import make_low_discrepancy_order
from ..pipeline.run import Run
from ..raster.tiling import intersect_windows
from .dated_bands import DatedBands

SAMPLE_FILE_COUNT = 6
SAMPLE_VALUE_COUNT = 200_000
MAX_CODE_COUNT = 8
_8_BIT_CODES = 249, 255
_16_BIT_CODES = (32761, 32767), (65529, 65535)
_PERCENTAGE_CODES = 200, 255


def sample_values(batches: Sequence[DatedBands]) -> np.ndarray:
    """Return finite physical values from windows distributed over a few evenly spaced batches."""
    samples = [np.empty(0, np.float32)]
    for batch_index in np.unique(np.linspace(0, len(batches) - 1, SAMPLE_FILE_COUNT).astype(int)):
        batch = batches[batch_index]
        remaining_count = SAMPLE_VALUE_COUNT // min(len(batches), SAMPLE_FILE_COUNT)
        for window_index, window in enumerate(list_sample_windows(batch.reader)):
            values = np.array(list(batch.iter_planes(window)))
            samples.append(values[np.isfinite(values)])
            remaining_count -= int(np.count_nonzero(samples[-1]))
            if remaining_count <= 0 and window_index >= 400 // max(len(batch.dates), 50):
                break
    return np.concatenate(samples)


def list_fill_codes(dtype: np.dtype) -> ValueRanges:
    """Return the stored values that vegetation products reserve for water, barren land, snow and fill."""
    if dtype == "uint8":
        return (_8_BIT_CODES,)
    rescaled = [((lower - 0.5) * 1e-4, (upper + 0.5) * 1e-4) for lower, upper in _16_BIT_CODES]
    return (*_16_BIT_CODES, *(rescaled if dtype.kind == "f" else ()))


def mask_undeclared_fill(batches: list[DatedBands], keeps_zero: bool, run: Run) -> list[DatedBands]:
    """Return `batches` with more nodata: the codes above a percentage, and a stored 0 unless it is plausible."""
    unscaled = [
        replace(batch, scales=(1.0,) * len(batch.dates), offsets=(0.0,) * len(batch.dates))
        for batch in batches
    ]
    levels, counts = np.unique(sample_values(unscaled), return_counts=True)
    is_code = (levels >= _PERCENTAGE_CODES[0]) & (levels <= _PERCENTAGE_CODES[1])
    is_percentage = np.count_nonzero(is_code) <= MAX_CODE_COUNT and levels[~is_code].max(initial=0) <= 100
    nodata_ranges = [_PERCENTAGE_CODES] if is_percentage and levels.min(initial=np.inf) <= 100 else []
    if nodata_ranges:
        levels, counts = levels[~is_code], counts[~is_code]
    if not keeps_zero and not _is_zero_plausible(levels, counts):
        nodata_ranges.append((0, 0))
        if 0 in levels:
            run.feedback.warn(
                tr("Values of 0 in the series are treated as nodata. Set KEEP_COLLAR to treat them as valid.")
            )
    return [replace(batch, nodata_ranges=(*batch.nodata_ranges, *nodata_ranges)) for batch in batches]


def _is_zero_plausible(levels: np.ndarray, counts: np.ndarray) -> bool:
    """Distinguish a true 0 from the 0 that exports write for masked pixels, by the histogram of stored values.

    A true 0 is adjacent to other values, and is either about as frequent as they are, or the lower bound at which
    the index is clamped.
    """
    zero_count, is_nonzero = int(counts[levels == 0].sum()), levels != 0
    if is_nonzero.sum() < 2:
        return True
    magnitudes, counts = np.abs(levels[is_nonzero]), counts[is_nonzero]
    is_adjacent = magnitudes.min() <= max(1.5 * np.median(np.diff(levels)), 0.002 * magnitudes.max())
    is_clamped = levels[0] == 0 and counts[magnitudes < 0.05 * magnitudes.max()].sum() > 0.2 * zero_count
    return bool(is_adjacent and (is_clamped or zero_count <= 5 * counts[magnitudes.argmin()] + 5))


def list_sample_windows(reader: Reader) -> list[Window]:
    """List small windows on an 8 × 8 lattice, in low-discrepancy order."""
    grid = reader.grid
    height, width = (4, 1024) if reader.storage.is_striped else (32, 32)
    corners = [
        (int(left) // width * width, int(top) // height * height)
        for left in np.linspace(0, grid.width, 8, endpoint=False) + grid.width / 16
        for top in np.linspace(0, grid.height, 8, endpoint=False) + grid.height / 16
    ]
    corners = list(dict.fromkeys(corners))
    return [
        intersect_windows(Window(*corners[index], width, height), grid.window)
        for index in make_low_discrepancy_order(len(corners))
    ]
