"""Sen's slope: the median of the slopes between all pairs of times (Sen 1968).

Sorting the pairwise slopes would dominate the run time of a trend. Instead they are counted on each side of
a pivot, and the count gives the next pivot; about six passes find the exact median. Slopes are stored as
keys, int32 values with the same order, because integers are compared several times faster.
"""

from __future__ import annotations

import numpy as np

from ...numerics.aligned_arrays import allocate_aligned
from ...numerics.jit import compile_kernel

LANES = 64  # pixels that are processed together
ROWS = 8  # slopes of each pixel that are compared per iteration
MISSING_KEY = np.int32(2**31 - 1)  # no pivot is greater, so a missing slope is never counted


def compute_sen_slopes(values: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Compute each pixel's Sen's slope, in units of `values` per unit of `times`.

    Parameters
    ----------
    values : (time_count, pixel_count) float32 array
        NaN marks a missing value.
    times : (time_count,) array
        Distinct times in ascending order.

    Returns
    -------
    (pixel_count,) float32 array
        NaN where a pixel has fewer than two values.
    """
    slopes = np.empty(values.shape[1], np.float32)
    pair_count = len(times) * (len(times) - 1) // 2
    row_count = -(-pair_count // ROWS) * ROWS
    keys = allocate_aligned(row_count * LANES, np.int32, int(MISSING_KEY))
    _compute_sen_slopes(values, times.astype(np.float32), keys, slopes)
    return slopes


@compile_kernel
def _compute_sen_slopes(values: np.ndarray, times: np.ndarray, keys: np.ndarray, slopes: np.ndarray) -> None:
    """Fill `slopes`, using `keys` as a workspace of `LANES` values per pair of times."""
    block = np.empty((len(times), LANES), np.float32)
    for start in range(0, len(slopes), LANES):
        width, pair_counts = min(LANES, len(slopes) - start), np.zeros(LANES, np.int32)
        if width < LANES:
            block[:] = np.nan
        for time in range(len(times)):
            row = values[time, start : start + width]
            for lane in range(width):
                block[time, lane] = row[lane]
                pair_counts[lane] += row[lane] == row[lane]
        for lane in range(LANES):  # from the number of valid values to the number of their pairs
            pair_counts[lane] = pair_counts[lane] * (pair_counts[lane] - 1) // 2
        _fill_keys(block, times, keys)
        lows, highs = _find_median_keys(keys, pair_counts, *_estimate_medians(block, times, pair_counts))
        for lane in range(width):
            median = (_decode_key(lows[lane]) + _decode_key(highs[lane])) * np.float32(0.5)
            slopes[start + lane] = median if pair_counts[lane] else np.nan


@compile_kernel
def _fill_keys(block: np.ndarray, times: np.ndarray, keys: np.ndarray) -> None:
    """Write the key of every pairwise slope of `block`."""
    offset = np.uint64(0)
    for late in range(len(times)):
        for early in range(late):
            interval = times[late] - times[early]
            for lane in range(LANES):
                slope = (block[late, lane] - block[early, lane]) / interval
                keys[offset + np.uint64(lane)] = _encode_key(slope) if slope == slope else MISSING_KEY
            offset += np.uint64(LANES)


@compile_kernel
def _estimate_medians(
    block: np.ndarray, times: np.ndarray, pair_counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Estimate each lane's median slope, and the spacing of the slopes around it.

    The estimates come from the mean and the standard deviation of the slopes over half of the series' length.
    """
    sums, squares, counts = (
        np.zeros(LANES, np.float32),
        np.zeros(LANES, np.float32),
        np.zeros(LANES, np.float32),
    )
    lag = len(times) // 2
    for late in range(lag, len(times)):
        interval = times[late] - times[late - lag]
        for lane in range(LANES):
            slope = (block[late, lane] - block[late - lag, lane]) / interval
            slope_or_zero = slope if slope == slope else np.float32(0)
            sums[lane] += slope_or_zero
            squares[lane] += slope_or_zero * slope_or_zero
            counts[lane] += np.float32(slope == slope)
    means, spacings = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for lane in range(LANES):
        mean = means[lane] = sums[lane] / counts[lane]
        standard_deviation = np.sqrt(abs(squares[lane] / counts[lane] - mean * mean))
        spacings[lane] = np.float32(4) * standard_deviation / np.float32(pair_counts[lane])
    return means, spacings


@compile_kernel
def _find_median_keys(
    keys: np.ndarray, pair_counts: np.ndarray, estimates: np.ndarray, spacings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of each lane's two central slopes, which are equal if its pair count is odd.

    Each pass moves `lows` or `highs` past at least one slope, so a poor estimate costs only time.
    """
    pivots = np.zeros(LANES, np.int32)
    lows, highs = np.full(LANES, -MISSING_KEY, np.int32), np.full(LANES, MISSING_KEY)
    # The number of keys below `lows`, and up to and including `highs`.
    low_ranks, high_ranks = np.zeros(LANES, np.int32), pair_counts.copy()
    partition = np.empty(3 * LANES, np.uint32)
    for lane in range(LANES):
        pivots[lane] = _encode_key(estimates[lane])
    unconverged_count = LANES
    while unconverged_count:
        _count_below_pivots(keys, pivots, partition)
        unconverged_count = 0
        for lane in range(LANES):
            pivot, count = pivots[lane], np.int32(partition[lane])
            below = np.int32(pivot + partition[LANES + lane])
            above = np.int32(pivot + partition[2 * LANES + lane])
            excess = np.int32(pair_counts[lane] - 2 * count)  # slopes above the pivot minus those below it
            low = above if excess > 0 else below if excess >= -1 else lows[lane]
            high = below if excess < 0 else above if excess <= 1 else highs[lane]
            low_rank = count if excess > 0 else low_ranks[lane]
            high_rank = count if excess < 0 else high_ranks[lane]
            uniform = (_decode_key(high) - _decode_key(low)) / np.float32(np.int32(high_rank - low_rank - 1))
            is_uniform_finer = (uniform < spacings[lane]) | (spacings[lane] != spacings[lane])
            spacing = uniform if is_uniform_finer else spacings[lane]
            estimate = (
                _decode_key(low if excess > 0 else high) + np.float32(0.5) * np.float32(excess) * spacing
            )
            is_converged = (abs(excess) <= 1) | (low == high)
            pivots[lane] = pivot if is_converged else min(max(_encode_key(estimate), np.int32(low + 1)), high)
            lows[lane], highs[lane], low_ranks[lane], high_ranks[lane] = low, high, low_rank, high_rank
            spacings[lane] *= np.float32(1.25)
            unconverged_count += not is_converged
    return lows, highs


@compile_kernel
def _count_below_pivots(keys: np.ndarray, pivots: np.ndarray, partition: np.ndarray) -> None:
    """Count the keys below each pivot, and find its distance to the nearest key below and at or above it.

    Distances are unsigned and wrap around, so the nearest key below has the maximum distance. The three
    results are consecutive rows of `partition`, as older compilers vectorise no loop that writes three arrays.
    """
    partition[: 2 * LANES], partition[2 * LANES :] = 0, 2**32 - 1
    for start in range(0, len(keys), ROWS * LANES):
        chunk = keys[start : start + ROWS * LANES]
        for lane in range(LANES):
            pivot, count, max_distance, min_distance = (
                pivots[lane],
                partition[lane],
                partition[LANES + lane],
                partition[2 * LANES + lane],
            )
            for row in range(ROWS):
                key = chunk[row * LANES + lane]
                count, distance = np.uint32(count + np.uint32(key < pivot)), np.uint32(key - pivot)
                max_distance, min_distance = max(distance, max_distance), min(distance, min_distance)
            partition[lane] = count
            partition[LANES + lane] = max_distance
            partition[2 * LANES + lane] = min_distance


@compile_kernel
def _encode_key(value: np.float32) -> np.int32:
    """Map a float32 to an int32 with the same order."""
    bits = np.float32(value).view(np.int32)
    return np.int32(bits ^ MISSING_KEY) if bits < 0 else bits


@compile_kernel
def _decode_key(key: np.int32) -> np.float32:
    """Invert `_encode_key`."""
    return np.int32(key ^ MISSING_KEY if key < 0 else key).view(np.float32)
