"""Agreement between two segmentations, computed from their contingency table.

A contingency table counts pixels, with a row for each predicted class and a column for each reference class.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

ClassPair = tuple[int, int]  # the row and the column of one class in a contingency table


def match_classes(contingency: np.ndarray) -> list[ClassPair]:
    """Find the one-to-one matching of classes that maximises the number of pixels in agreement."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(contingency, maximize=True)
    return list(zip(rows.tolist(), columns.tolist()))


def compute_class_ious(contingency: np.ndarray, pairs: Sequence[ClassPair] | None = None) -> np.ndarray:
    """Compute the intersection over union (IoU) of each class.

    Parameters
    ----------
    contingency : (predicted_class_count, reference_class_count) array
        Pixel counts.
    pairs : sequence of (row, column), optional
        The classes that correspond. The default is the diagonal, as in a confusion matrix.

    Returns
    -------
    array
        The IoU of each pair, followed by 0 for each unmatched row and column. A pair that has no reference
        pixel cannot be evaluated, and is NaN.
    """
    if pairs is None:
        pairs = [(index, index) for index in range(len(contingency))]
    predicted_counts, reference_counts = contingency.sum(axis=1), contingency.sum(axis=0)
    ious = []
    for row, column in pairs:
        intersection = contingency[row, column]
        union = predicted_counts[row] + reference_counts[column] - intersection
        ious.append(intersection / union if reference_counts[column] else np.nan)
    unmatched_count = sum(contingency.shape) - 2 * len(pairs)
    return np.array(ious + [0.0] * unmatched_count)


def compute_mean_iou(matrix: np.ndarray) -> float:
    """Compute the mean IoU of a confusion matrix, over the classes that have reference pixels."""
    ious = compute_class_ious(matrix)
    return float(ious[~np.isnan(ious)].mean())


def convert_iou_to_f1(iou: np.ndarray) -> np.ndarray:
    """Convert IoU values to the equivalent F1 scores (Dice coefficients)."""
    return 2 * iou / (1 + iou)


def compute_rand_index(contingency: np.ndarray) -> float | None:
    """Compute the fraction of pixel pairs that both maps group together or both separate.

    Its mean over several references is the probabilistic Rand index (PRI). None for a single pixel.
    """
    counts = contingency.astype(float)
    pair_count = counts.sum() * (counts.sum() - 1)
    disagreements = (counts.sum(axis=0) ** 2).sum() + (counts.sum(axis=1) ** 2).sum() - 2 * (counts**2).sum()
    return float(1 - disagreements / pair_count) if pair_count else None


def compute_variation_of_information(contingency: np.ndarray) -> float:
    """Compute H(A|B) + H(B|A), in bits (Meilă 2007)."""
    reference_entropy = _compute_entropy(contingency.sum(axis=0))
    predicted_entropy = _compute_entropy(contingency.sum(axis=1))
    return max(0.0, 2 * _compute_entropy(contingency) - reference_entropy - predicted_entropy)


def compute_global_consistency_error(contingency: np.ndarray) -> float:
    """Compute the GCE of Martin et al. (2001), which is 0 if one map is a refinement of the other."""
    squares = contingency.astype(float) ** 2
    consistent = max((squares.sum(axis=axis) / contingency.sum(axis=axis)).sum() for axis in (0, 1))
    return float(1 - consistent / contingency.sum())


def _compute_entropy(counts: np.ndarray) -> float:
    probabilities = counts[counts > 0] / counts.sum()
    return float(-(probabilities * np.log2(probabilities)).sum())
