"""Labelled image chips, and their split into training and validation data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...metrics.accuracy import compute_confusion_matrix

UNLABELLED = -1
VALIDATION_FRACTION, MAX_VALIDATION_FRACTION = 0.15, 0.5  # of each class's labelled pixels


@dataclass(frozen=True)
class Chip:
    """A window of imagery with its labels.

    Attributes
    ----------
    bands : (band_count, height, width) float32 array
        Band values, with NaN for nodata.
    labels : (height, width) int8 array
        Zero-based class indices, or UNLABELLED.
    """

    bands: np.ndarray
    labels: np.ndarray

    def count_classes(self, class_count: int) -> np.ndarray:
        """Count the labelled pixels of each class."""
        return np.bincount(self.labels[self.labels != UNLABELLED], minlength=class_count)

    def mask_pixels(self, mask: np.ndarray) -> Chip:
        """Return a copy that is nodata and unlabelled where `mask` is true."""
        return Chip(np.where(mask, np.float32("nan"), self.bands), self.select_labels(~mask).labels)

    def select_labels(self, is_selected: np.ndarray) -> Chip:
        """Return a chip with the same imagery that is labelled only where `is_selected` is true."""
        return Chip(self.bands, np.where(is_selected, self.labels, np.int8(UNLABELLED)))

    def crop_to_labels(self, margin: int) -> Chip:
        """Return the bounding box of the labelled pixels, expanded by `margin` pixels of context."""
        rows, columns = (
            slice(max(0, indices.min() - margin), indices.max() + 1 + margin)
            for indices in np.nonzero(self.labels != UNLABELLED)
        )
        return Chip(self.bands[:, rows, columns], self.labels[rows, columns])


def compute_chip_confusion(labels: np.ndarray, predicted: np.ndarray, class_count: int) -> np.ndarray:
    """Compute the confusion matrix of the labelled pixels; rows are predictions and columns are labels."""
    is_labelled = labels != UNLABELLED
    return compute_confusion_matrix(predicted[is_labelled], labels[is_labelled], class_count)


def select_validation_groups(group_counts: Mapping[int, np.ndarray], rng: np.random.Generator) -> list[int]:
    """Select random groups of pixels that together contain about VALIDATION_FRACTION of each class.

    Classes are processed from the rarest to the commonest. A group is skipped if it would take any class above
    MAX_VALIDATION_FRACTION, so a class that lies mostly in one group retains that group for training.

    Parameters
    ----------
    group_counts : mapping
        The pixel count of each class, by group identifier.
    """
    groups, counts = list(group_counts), np.array(list(group_counts.values()))
    totals = counts.sum(axis=0)
    validation_counts, is_selected = np.zeros_like(totals), np.zeros(len(groups), bool)
    for class_index in np.argsort(totals, kind="stable"):
        for group_index in rng.permutation(np.flatnonzero((counts[:, class_index] > 0) & ~is_selected)):
            if validation_counts[class_index] >= VALIDATION_FRACTION * totals[class_index]:
                break
            if (validation_counts + counts[group_index] <= MAX_VALIDATION_FRACTION * totals).all():
                validation_counts += counts[group_index]
                is_selected[group_index] = True
    return [groups[index] for index in np.flatnonzero(is_selected)]
