"""A plausibility test of whether two maps of one area use the same classes."""

from __future__ import annotations

import numpy as np

MIN_PIXEL_COUNT = 100


def are_classes_unrelated(contingency: np.ndarray, is_common: np.ndarray, by_name: bool) -> bool:
    """Determine whether two maps differ in their legends, and not only in their land cover.

    Real change is partial: it neither replaces every class with new ones nor swaps entire classes.

    Parameters
    ----------
    contingency : (class_count, class_count) array
        Pixel counts by class in the first map (rows) and in the second (columns).
    is_common : (class_count,) bool array
        The classes that both maps have.
    by_name : bool
        Whether the classes were matched by name, as opposed to by code.
    """
    from scipy.optimize import linear_sum_assignment

    total, before, after = contingency.sum(), contingency.sum(axis=1), contingency.sum(axis=0)
    if min(np.count_nonzero(before), np.count_nonzero(after)) < 2 or total < MIN_PIXEL_COUNT:
        return False
    if max(before[is_common].sum(), after[is_common].sum()) < total / 2:
        return True
    if by_name:
        # A class exclusive to one map that coincides with a class exclusive to the other was renamed.
        coincides = contingency > 0.8 * np.maximum.outer(before, after)
        return bool((coincides & np.outer(~is_common, ~is_common)).any())
    rows, columns = linear_sum_assignment(contingency, maximize=True)
    matched_counts = contingency[rows, columns]
    is_swapped = (rows != columns) & (matched_counts > 0.02 * total)
    return bool(is_swapped.sum() > 1 and matched_counts.sum() - contingency.trace() > 0.3 * total)
