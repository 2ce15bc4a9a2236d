"""The boundary displacement error of two segmentations (Freixenet et al. 2002)."""

from __future__ import annotations

from typing import Callable

import numpy as np
from scipy.spatial import KDTree

_QUERY_BATCH_SIZE = 50_000


def compute_boundary_mask(labels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Mark the valid pixels that have a valid 4-neighbour of another class."""
    boundary = np.zeros(labels.shape, bool)
    for label_view, valid_view, boundary_view in ((labels, valid, boundary), (labels.T, valid.T, boundary.T)):
        differs = (label_view[1:] != label_view[:-1]) & valid_view[1:] & valid_view[:-1]
        boundary_view[1:] |= differs
        boundary_view[:-1] |= differs
    return boundary


def compute_boundary_displacement_error(
    first: np.ndarray, second: np.ndarray, check_cancelled: Callable[[], None] = lambda: None
) -> float | None:
    """Compute the mean distance from one boundary to the other, averaged over both directions.

    Parameters
    ----------
    first, second : (point_count, 2) array
        Coordinates of boundary pixels. The result is None if either array is empty.
    check_cancelled : callable
        Called between batches of queries; it raises an exception to cancel.
    """
    if not (len(first) and len(second)):
        return None
    mean_distances = []
    for sources, targets in ((first, second), (second, first)):
        tree = KDTree(targets, balanced_tree=False, compact_nodes=False)
        total_distance = 0.0
        for start in range(0, len(sources), _QUERY_BATCH_SIZE):
            check_cancelled()
            total_distance += tree.query(sources[start : start + _QUERY_BATCH_SIZE])[0].sum()
        mean_distances.append(total_distance / len(sources))
    return float(np.mean(mean_distances))
