"""Per-pixel medians of a stack of observations.

A sorting network has no branches, so each of its comparisons is vectorised over a row of pixels.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from .aligned_arrays import allocate_aligned
from .jit import compile_kernel

LANES = 64  # pixels that are sorted together


@lru_cache(maxsize=256)
def build_median_network(count: int) -> np.ndarray:
    """Return the comparators that sort the lower half of `count` rows.

    The network is Batcher's merge exchange (Knuth, The Art of Computer Programming, algorithm 5.2.2 M),
    without the comparators that affect only the upper half.

    Returns
    -------
    (comparator_count, 2) uint32 array
        The offsets of the two rows of each comparator, for rows of `LANES` values.
    """
    comparators: list[tuple[int, int]] = []
    first_stride = stride = 1 << max(count - 1, 1).bit_length() - 1
    while stride:
        upper, remainder, distance = first_stride, 0, stride
        while distance:
            comparators += [
                (row, row + distance) for row in range(count - distance) if row & stride == remainder
            ]
            distance, upper, remainder = upper - stride, upper >> 1, stride
        stride >>= 1
    required_rows, retained = set(range(count // 2 + 1)), []
    for comparator in reversed(comparators):
        if required_rows.intersection(comparator):
            required_rows.update(comparator)
            retained.append(comparator)
    return np.array(retained[::-1], np.uint32).reshape(-1, 2) * np.uint32(LANES)


def compute_median_composite(
    stored: np.ndarray, clear: np.ndarray, scales: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Compute each band's median over the cloud-free observations of each pixel.

    Parameters
    ----------
    stored : (observation_count, band_count, pixel_count) array
        Stored values. A physical value is ``stored * scale + offset``.
    clear : (observation_count, pixel_count) bool array
        True where an observation is valid and cloud-free.
    scales, offsets : (observation_count, band_count) float32 arrays

    Returns
    -------
    (band_count, pixel_count) float32 array
        Physical values; NaN where a pixel has no cloud-free observation.
    """
    medians = np.empty(stored.shape[1:], np.float32)
    _compute_medians(
        stored=stored,
        clear=clear,
        scales=scales,
        offsets=offsets,
        network=build_median_network(len(stored)),
        rows=allocate_aligned(len(stored) * LANES, np.float32),
        medians=medians,
    )
    return medians


@compile_kernel
def _compute_medians(
    stored: np.ndarray,
    clear: np.ndarray,
    scales: np.ndarray,
    offsets: np.ndarray,
    network: np.ndarray,
    rows: np.ndarray,
    medians: np.ndarray,
) -> None:
    """Fill `medians`, using `rows` as a workspace of `LANES` values per observation."""
    observation_count, band_count, pixel_count = stored.shape
    counts = np.zeros(LANES, np.int32)
    for start in range(0, pixel_count, LANES):
        width = min(LANES, pixel_count - start)
        counts[:] = 0
        for observation in range(observation_count):
            is_clear = clear[observation, start : start + width]
            for lane in range(width):
                counts[lane] += is_clear[lane]
        for band in range(band_count):
            for observation in range(observation_count):
                is_clear = clear[observation, start : start + width]
                stored_row = stored[observation, band, start : start + width]
                row = rows[observation * LANES :]
                scale, offset = scales[observation, band], offsets[observation, band]
                for lane in range(width):
                    value = np.float32(stored_row[lane]) * scale + offset
                    row[lane] = value if is_clear[lane] else np.float32(np.inf)
            _select_medians(rows, counts, network, medians[band, start : start + width])


@compile_kernel
def _select_medians(rows: np.ndarray, counts: np.ndarray, network: np.ndarray, medians: np.ndarray) -> None:
    """Sort `rows` and average the two central values. Missing values are infinite, so they sort last."""
    for step in range(len(network)):
        low, high = np.uint64(network[step, 0]), np.uint64(network[step, 1])
        for lane in range(LANES):
            first, second = rows[low + np.uint64(lane)], rows[high + np.uint64(lane)]
            rows[low + np.uint64(lane)] = first if first < second else second
            rows[high + np.uint64(lane)] = first if first > second else second
    for lane in range(len(medians)):
        count = counts[lane]
        central_sum = rows[max(count - 1, 0) // 2 * LANES + lane] + rows[count // 2 * LANES + lane]
        medians[lane] = central_sum * np.float32(0.5) if count else np.float32(np.nan)
