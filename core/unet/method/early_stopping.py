"""Checkpoint selection and early stopping.

A small validation set gives a noisy score, whose maximum is often an early outlier. The latest checkpoint is
therefore selected unless it is significantly worse than the best.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...metrics.segmentation import compute_mean_iou

STAGNATION_EVALUATIONS = 8  # scores often dip while the learning rate is high, and recover as it decays
MIN_STEPS = 500  # earlier scores do not predict the final one
MIN_IOU_DROP = 0.02
CONVERGED_LOSS = 0.05
BOOTSTRAP_RESAMPLES = 100


@dataclass(frozen=True)
class ValidationRecord:
    """One evaluation on the validation set.

    Attributes
    ----------
    step : int
        The number of training steps completed.
    seconds : float
        The time since training started.
    loss : float
        The mean training loss since the previous evaluation.
    matrices : (chip_count, class_count, class_count) array
        The confusion matrix of each validation chip.
    """

    step: int
    seconds: float
    loss: float
    matrices: np.ndarray

    @property
    def mean_iou(self) -> float:
        """The mean IoU over all validation chips."""
        return compute_mean_iou(self.matrices.sum(axis=0))


def is_significantly_worse(record: ValidationRecord, history: Sequence[ValidationRecord]) -> bool:
    """Determine whether `record` is below the best mean IoU by more than MIN_IOU_DROP and two standard errors.

    The standard error is estimated by a paired bootstrap of the validation chips.
    """
    best = max(history, key=lambda candidate: candidate.mean_iou)
    drop = best.mean_iou - record.mean_iou
    if drop <= MIN_IOU_DROP:
        return False
    chip_count = len(record.matrices)
    resamples = np.random.default_rng(0).integers(chip_count, size=(BOOTSTRAP_RESAMPLES, chip_count))
    resampled_drops = [
        compute_mean_iou(best.matrices[indices].sum(axis=0))
        - compute_mean_iou(record.matrices[indices].sum(axis=0))
        for indices in resamples
    ]
    return bool(drop > 2 * np.std(resampled_drops))


def should_stop(history: Sequence[ValidationRecord]) -> bool:
    """Determine whether validation has stopped improving, and training has either converged or overfitted."""
    earlier, recent = history[:-STAGNATION_EVALUATIONS], history[-STAGNATION_EVALUATIONS:]
    if not earlier or recent[-1].step < MIN_STEPS:
        return False
    if max(record.mean_iou for record in recent) > max(record.mean_iou for record in earlier):
        return False
    return recent[-1].loss < CONVERGED_LOSS or all(
        is_significantly_worse(record, history) for record in recent
    )
