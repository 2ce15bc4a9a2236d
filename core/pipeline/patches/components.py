"""Connected-component labelling of one tile, by union-find on runs.

A patch is a 4-connected region of one class in the whole map, and a component is such a region in one tile.
A run is a maximal sequence of pixels of one class in one row.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...numerics.jit import compile_kernel

# Columns of the per-run and per-component statistics.
_CODE, _PIXEL_COUNT, _WEIGHT = range(3)


@dataclass(frozen=True)
class TileComponents:
    """The components of one tile. Labels start at 1 in row-major order, and nodata has label 0.

    Attributes
    ----------
    run_indices : (height, width) array
        Index of each pixel's run, from 1.
    run_labels : (run_count + 1,) array
        Label of each run's component.
    codes, pixel_counts, weights : (component_count + 1,) arrays
        Class code, pixel count and area (in `PixelAreas` weights), indexed by label.
    """

    run_indices: np.ndarray
    run_labels: np.ndarray
    codes: np.ndarray
    pixel_counts: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_classes(cls, classes: np.ndarray, weights: np.ndarray, nodata: int) -> TileComponents:
        """Label the 2-D array `classes`; `weights` has the integer area of each pixel."""
        run_count = len(classes) + np.count_nonzero(classes[:, 1:] != classes[:, :-1])
        capacity = run_count + 2  # run 0 is a sentinel, and the last element is spare
        run_indices = np.empty(classes.shape, np.uint32)
        parents = np.arange(capacity, dtype=np.uint32)
        run_totals = np.zeros((capacity, 3), np.int64)
        _merge_runs(
            classes=classes,
            weights=weights,
            run_indices=run_indices,
            parents=parents,
            run_totals=run_totals,
            overlap_columns=np.empty(classes.shape[1] + 1, np.uint32),
        )
        root_count = np.count_nonzero(parents == np.arange(capacity, dtype=np.uint32))
        statistics = np.zeros((1 + root_count, 3), np.int64)
        label_count = _assign_labels(parents[:-1], run_totals, nodata, statistics)
        return cls(run_indices, parents[:-1], *statistics[:label_count].T)

    def get_edge_labels(self) -> list[np.ndarray]:
        """Return the labels of the pixels on the top, bottom, left and right edges, in that order."""
        indices = self.run_indices
        return [self.run_labels[edge] for edge in (indices[0], indices[-1], indices[:, 0], indices[:, -1])]

    def paint(self, values: np.ndarray) -> np.ndarray:
        """Return a (height, width) array in which each pixel has `values[label]`."""
        return lookup_values(lookup_values(values, self.run_labels), self.run_indices)


def lookup_values(values: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Return `values[indices]`, in a third of the time of numpy, which first casts `indices` to 64 bits."""
    result = np.empty(indices.shape, values.dtype)
    _gather_values(values, indices.ravel(), result.ravel())
    return result


@compile_kernel
def _merge_runs(
    classes: np.ndarray,
    weights: np.ndarray,
    run_indices: np.ndarray,
    parents: np.ndarray,
    run_totals: np.ndarray,
    overlap_columns: np.ndarray,
) -> None:
    """Number the runs, and unite each with the runs of its class that it overlaps in the previous row.

    The loop over pixels is branch-free, because a noisy map would mispredict at every other pixel: it always
    writes, and advances an index by 0 or 1. Unsigned indices let numba omit its negative-index check.

    Parameters
    ----------
    run_indices : (height, width) array
        Output: the index of each pixel's run.
    parents : array
        The union-find forest, initially the identity. A run's parent never has a higher index.
    run_totals : (len(parents), 3) array
        Output: each run's class code, and the cumulative pixel count and weight of the tile at its end.
    overlap_columns : (width + 1,) array
        Workspace: the first column of each overlap between two runs.
    """
    run = pixel_total = weight_total = 0
    for row in range(len(classes)):
        row_codes, codes_above = classes[row], classes[max(row - 1, 0)]
        row_weights, row_runs = weights[row], run_indices[row]
        previous_code, was_overlapping, overlap_count = -1, False, 0
        for column in range(len(row_codes)):
            code = row_codes[column]
            is_new_run = code != previous_code
            is_overlapping = code == codes_above[column]
            run += is_new_run
            pixel_total += 1
            weight_total += row_weights[column]
            run_index = np.uint32(run)
            row_runs[column] = run_index
            run_totals[run_index, _CODE] = code
            run_totals[run_index, _PIXEL_COUNT] = pixel_total
            run_totals[run_index, _WEIGHT] = weight_total
            overlap_columns[np.uint32(overlap_count)] = column
            overlap_count += is_overlapping & (is_new_run | (not was_overlapping))
            previous_code, was_overlapping = code, is_overlapping
        for overlap in range(overlap_count if row else 0):
            overlap_column = overlap_columns[overlap]
            root = parents[row_runs[overlap_column]]
            root_above = parents[parents[run_indices[row - 1, overlap_column]]]
            # Find both roots with path halving. A chained assignment binds from left to right.
            while parents[root] != root:
                parents[root] = root = parents[parents[root]]
            while parents[root_above] != root_above:
                parents[root_above] = root_above = parents[parents[root_above]]
            parents[max(root, root_above)] = parents[row_runs[overlap_column]] = min(root, root_above)


@compile_kernel
def _assign_labels(parents: np.ndarray, run_totals: np.ndarray, nodata: int, statistics: np.ndarray) -> int:
    """Replace each run's parent by its label, fill `statistics` by label, and return the highest label + 1."""
    label_count = 1
    for run in range(1, len(parents)):
        parent, has_data = parents[run], run_totals[run, _CODE] != nodata
        # Branch-free: a root reads back the new label just written, and any other run reads the label of its
        # parent, which precedes it.
        parents[run] = label_count * has_data
        parents[run] = label = parents[parent]
        label_count += has_data & (parent == run)
        statistics[label, _CODE] = run_totals[run, _CODE]
        statistics[label, _PIXEL_COUNT] += run_totals[run, _PIXEL_COUNT] - run_totals[run - 1, _PIXEL_COUNT]
        statistics[label, _WEIGHT] += run_totals[run, _WEIGHT] - run_totals[run - 1, _WEIGHT]
    return label_count


@compile_kernel
def _gather_values(values: np.ndarray, indices: np.ndarray, result: np.ndarray) -> None:
    for index in range(len(indices)):
        result[index] = values[indices[index]]
