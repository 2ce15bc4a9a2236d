"""Cross-tabulation of a class map against a reference raster."""

from __future__ import annotations

from collections import Counter
from functools import partial

import numpy as np
from rasterio.windows import Window

from ..imagery.class_map import ClassMap
from ..imagery.class_map_pair import ClassMapPair
from ..legend import Legend
from ..pipeline.run import Run
from .reference_counts import PIXEL_COUNT, PREDICTED, REFERENCE, make_empty_counts

_TILE_SIZE = 1024  # fixed, because the tiles delimit the sample units


def count_against_raster(
    map_pair: ClassMapPair, strata: ClassMap | None, map_legend: Legend, run: Run
) -> tuple[Legend, np.ndarray]:
    """Count the map's pixels in each patch of the reference. Each patch, within a tile, is one sample unit.

    Parameters
    ----------
    map_pair : ClassMapPair
        The assessed map, and then the reference.
    strata : ClassMap or None
        The strata, on the map's grid. With None, the map's classes are the strata.

    Returns
    -------
    legend : Legend
        The joint legend of the map and the reference.
    counts : array
        Rows as described in `reference_counts`, with PREDICTED and REFERENCE in the codes of `legend`.
    """
    indexed_windows = list(enumerate(map_pair.first.plan_tiling(_TILE_SIZE).windows))
    counting = run.select_executor(*map_pair.readers, (strata or map_pair.first).reader)
    counts = np.vstack(list(counting.map(partial(_count_tile, map_pair, strata), indexed_windows)))
    if not len(counts):
        return map_legend, counts

    pair_keys = counts[:, PREDICTED] * 2**32 + counts[:, REFERENCE]
    _, first_rows, pair_indices = np.unique(pair_keys, return_index=True, return_inverse=True)
    code_pairs = [
        (predicted, reference)
        for predicted, reference in counts[first_rows][:, [PREDICTED, REFERENCE]].tolist()
    ]
    pixel_counts = np.bincount(pair_indices, counts[:, PIXEL_COUNT]).astype(int).tolist()
    map_pair.check_related(Counter(dict(zip(code_pairs, pixel_counts))))

    # Every class of the map belongs in the legend, including those that no reference pixel overlaps.
    map_class_pairs = [(code, code_pairs[0][1]) for code in map_legend.codes]
    legend, joint_codes = map_pair.build_joint_legend([*code_pairs, *map_class_pairs])
    run.feedback.note(map_pair.describe_matching(legend))
    joint_pairs = np.array([map_pair.to_joint_codes(joint_codes, pair) for pair in code_pairs])
    counts[:, [PREDICTED, REFERENCE]] = joint_pairs[pair_indices]
    return legend, counts


def _count_tile(
    map_pair: ClassMapPair, strata: ClassMap | None, indexed_window: tuple[int, Window]
) -> np.ndarray:
    """Return the reference counts of one tile, in each map's original codes."""
    from skimage.measure import label

    tile_index, window = indexed_window
    class_tile, reference_tile = map_pair.first.read(window), map_pair.second.read(window)
    stratum_tile = strata.read(window) if strata else class_tile
    tiles = stratum_tile, class_tile, reference_tile
    valid = class_tile.valid & reference_tile.valid & stratum_tile.valid
    patch = label(reference_tile.indices, background=len(reference_tile.codes), connectivity=1)[valid]
    stratum, predicted, reference = (tile.indices[valid] for tile in tiles)
    if not patch.size:
        return make_empty_counts()

    # Run-length encoding: sorting the runs is several times faster than sorting the pixels.
    is_run_end = np.logical_or.reduce([values[1:] != values[:-1] for values in (patch, stratum, predicted)])
    run_starts = np.append(0, np.flatnonzero(is_run_end) + 1)
    run_lengths = np.diff(run_starts, append=len(patch))
    patch, stratum, predicted, reference = (
        values[run_starts].astype(np.int64) for values in (patch, stratum, predicted, reference)
    )

    row_keys, first_runs, row_indices = np.unique(
        patch << 32 | stratum << 16 | predicted, return_index=True, return_inverse=True
    )
    pixel_counts = np.bincount(row_indices, run_lengths).astype(np.int64)
    signatures = pixel_counts << 36 | (stratum << 24 | predicted << 12 | reference)[first_runs]
    retained_rows, unit_counts = _merge_identical_units(row_keys >> 16, signatures)
    first_runs = first_runs[retained_rows]
    units = patch[first_runs] + (tile_index << 21)
    codes = (
        np.array(tile.codes, np.int64)[indices[first_runs]]
        for tile, indices in zip(tiles, (stratum, predicted, reference))
    )
    return np.column_stack([units, units, *codes, pixel_counts[retained_rows] * unit_counts, unit_counts])


def _merge_identical_units(units: np.ndarray, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to retain, and the number of units that each represents.

    Single-row units with equal signatures are pooled, because a noisy tile can have a million patches.
    """
    is_unit_boundary = np.diff(units, prepend=-1, append=-1) != 0
    is_single_row = is_unit_boundary[:-1] & is_unit_boundary[1:]
    keys = np.where(is_single_row, signatures, -1 - np.arange(len(signatures)))
    _, retained_rows, unit_counts = np.unique(keys, return_index=True, return_counts=True)
    return retained_rows, unit_counts
