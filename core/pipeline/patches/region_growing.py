"""Filling the holes in a class array from their borders, by majority vote."""

from __future__ import annotations

import numpy as np

from ...numerics.jit import compile_kernel

HOLE_BATCH_SIZE = 1088  # holes that vote together, in loops that LLVM vectorises
# (row, column) offsets. The 4-connected neighbours are first.
_NEIGHBOURS = (0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)


def grow_regions(classes: np.ndarray, holes: np.ndarray, nodata: int, step_count: int) -> np.ndarray:
    """Grow the classes into `holes` in place, and return the flat indices of the holes that remain.

    In each step, a hole takes the class of one of its 4 nearest neighbours: the class that is most frequent
    among all 8 neighbours, or in a tie the lowest code. All holes vote before any is filled.

    Parameters
    ----------
    classes : (height, width) array
        C-contiguous class codes, with `nodata` in the holes.
    holes : array
        Flat indices of the pixels to fill, none on the border of `classes`. It is overwritten.
    nodata : int
        The code that never grows.
    step_count : int
        Maximum number of steps, each of one pixel.
    """
    flat_classes = classes.ravel()
    winners = np.empty(len(holes), classes.dtype)
    workspace = np.zeros((len(_NEIGHBOURS) + 2, HOLE_BATCH_SIZE), classes.dtype)
    for _ in range(step_count):
        _find_majority_classes(
            classes=flat_classes,
            holes=holes,
            width=classes.shape[1],
            nodata=classes.dtype.type(nodata),
            workspace=workspace,
            winners=winners,
        )
        remaining_count = _fill_holes(flat_classes, holes, nodata, winners)
        if remaining_count == len(holes):
            break
        holes = holes[:remaining_count]
    return holes


@compile_kernel
def _find_majority_classes(
    classes: np.ndarray,
    holes: np.ndarray,
    width: int,
    nodata: int,
    workspace: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Write each hole's new class to `winners`; `nodata` if its 4 nearest neighbours are all `nodata`.

    Rows 0 to 7 of `workspace` receive the neighbours' classes for one batch of holes, and the last two rows
    receive vote counts. The innermost loops are over holes and branch-free, so that they vectorise.
    """
    best_counts, vote_counts = workspace[8], workspace[9]
    for start in range(0, len(holes), HOLE_BATCH_SIZE):
        batch, best_codes = holes[start : start + HOLE_BATCH_SIZE], winners[start : start + HOLE_BATCH_SIZE]
        for index in range(len(batch)):
            for neighbour in range(8):
                flat_index = batch[index] + _NEIGHBOURS[neighbour][0] * width + _NEIGHBOURS[neighbour][1]
                workspace[neighbour, index] = classes[np.uint32(flat_index)]
        for index in range(len(batch)):
            best_codes[index], best_counts[index] = nodata, 0
        for candidate in range(4):
            candidate_codes = workspace[candidate]
            for index in range(HOLE_BATCH_SIZE):
                vote_counts[index] = 0
            for neighbour in range(8):
                for index in range(HOLE_BATCH_SIZE):
                    vote_counts[index] += workspace[neighbour, index] == candidate_codes[index]
            for index in range(len(batch)):
                code, count = candidate_codes[index], vote_counts[index]
                best_code, best_count = best_codes[index], best_counts[index]
                is_better = (code != nodata) & (
                    (count > best_count) | ((count == best_count) & (code < best_code))
                )
                # `a ^ (a ^ b) * flag` is `b if flag else a` without a branch.
                best_codes[index] = best_code ^ (best_code ^ code) * is_better
                best_counts[index] = best_count ^ (best_count ^ count) * is_better


@compile_kernel
def _fill_holes(classes: np.ndarray, holes: np.ndarray, nodata: int, winners: np.ndarray) -> int:
    """Write `winners` to `classes`, move the unfilled holes to the front of `holes`, and return their number."""
    remaining_count = 0
    for index in range(len(holes)):
        hole, code = holes[index], winners[index]
        classes[np.uint32(hole)], holes[np.uint32(remaining_count)] = code, hole
        remaining_count += code == nodata
    return remaining_count
