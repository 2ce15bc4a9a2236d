"""The contingency table and the class boundaries of two maps on one grid, accumulated over tiles."""

from __future__ import annotations

from collections import Counter
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..i18n import tr
from ..imagery.class_map import ClassMap
from ..metrics.boundaries import compute_boundary_mask
from ..pipeline.opening import make_no_overlap_error
from ..pipeline.run import Run
from ..raster.tiling import crop_halo, expand_window

MAX_BOUNDARY_PIXELS = 5_000_000
OverlapCounts = Counter[tuple[int, int]]  # pixel counts by (predicted code, reference code)


def measure_overlap(
    predicted: ClassMap, reference: ClassMap, run: Run
) -> tuple[OverlapCounts, list[np.ndarray]]:
    """Compare two maps on the pixels that are valid in both.

    Returns
    -------
    overlaps : Counter
        The number of pixels with each pair of codes.
    boundaries : list of (pixel_count, 2) arrays
        The (row, column) of each map's boundary pixels. The list is empty above MAX_BOUNDARY_PIXELS.
    """
    overlaps: OverlapCounts = Counter()
    tile_boundaries, boundary_count = [], 0
    task = partial(_measure_tile, predicted, reference)
    for tile_overlaps, boundaries in run.map(task, predicted.plan_tiling().windows):
        overlaps.update(tile_overlaps)
        boundary_count += max(map(len, boundaries))
        if boundary_count <= MAX_BOUNDARY_PIXELS:
            tile_boundaries.append(boundaries)
    if not overlaps:
        raise make_no_overlap_error(predicted.name, reference.name)
    if boundary_count > MAX_BOUNDARY_PIXELS:
        run.feedback.warn(
            tr("BDE is NULL, because the maps have too many boundary pixels; compare a smaller area.")
        )
        return overlaps, []
    return overlaps, [np.vstack(map_boundaries) for map_boundaries in zip(*tile_boundaries)]


def _measure_tile(
    predicted: ClassMap, reference: ClassMap, window: Window
) -> tuple[OverlapCounts, list[np.ndarray]]:
    """Measure one tile. It is read with a one-pixel halo, to detect boundaries along its edges."""
    expanded_window = expand_window(window, 1)
    first, second = predicted.read(expanded_window), reference.read(expanded_window)
    valid = first.valid & second.valid
    pair_indices = crop_halo(first.indices.astype(np.int64) * len(second.codes) + second.indices, 1)
    pair_counts = np.bincount(pair_indices[crop_halo(valid, 1)])
    overlaps: OverlapCounts = Counter()
    for pair_index in np.flatnonzero(pair_counts).tolist():
        first_index, second_index = divmod(pair_index, len(second.codes))
        overlaps[first.codes[first_index], second.codes[second_index]] = int(pair_counts[pair_index])

    origin = np.array([window.row_off, window.col_off])
    boundaries = [
        np.argwhere(crop_halo(compute_boundary_mask(tile.indices, valid), 1)) + origin
        for tile in (first, second)
    ]
    return overlaps, [coordinates.astype(np.int32) for coordinates in boundaries]
