"""The cross-validated scores of the compared classifiers, and the separability of the classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...base.table import Table, make_unique_names
from ...metrics import accuracy
from ..classifier.training import UNTESTED
from ..classifier.training_data import TrainingData
from ..method.gaussian_classes import GaussianClasses
from ..method.spatial_folds import group_samples
from .candidates import Candidate


@dataclass(frozen=True)
class CandidateScores:
    """The results of one classifier. An undefined value is None.

    Attributes
    ----------
    method : str
    matrix : (class_count, class_count) array
        The cross-validated confusion matrix, in pixels.
    accuracy_ci95 : float or None
        The half-width of the overall accuracy's 95 % confidence interval.
    p_value : float or None
        Of the paired difference in accuracy from the most accurate classifier, for which it is None.
    areas_km2 : sequence of float or None
        The mapped area of each class.
    seconds : float
        The CPU time of training on all samples.
    """

    method: str
    matrix: np.ndarray
    accuracy_ci95: float | None
    p_value: float | None
    areas_km2: Sequence[float | None]
    seconds: float

    @property
    def overall_accuracy(self) -> float | None:
        return accuracy.compute_overall_accuracy(self.matrix)

    @property
    def kappa(self) -> float | None:
        return accuracy.compute_kappa(self.matrix)

    @property
    def f1_scores(self) -> list[float | None]:
        """The F1 score of each class; None if no sample of it was tested."""
        reference_counts, predicted_counts = self.matrix.sum(axis=0), self.matrix.sum(axis=1)
        return [
            float(2 * correct / (reference + predicted)) if reference else None
            for correct, reference, predicted in zip(
                self.matrix.diagonal(), reference_counts, predicted_counts
            )
        ]


def score_candidates(
    data: TrainingData, candidates: Sequence[Candidate], areas_km2: Sequence[Sequence[float | None]]
) -> list[CandidateScores]:
    """Score each candidate's held-out predictions. A site or block, not a pixel, is an independent sample."""
    is_tested = candidates[0].held_out_predictions != UNTESTED
    labels, samples = data.labels[is_tested], data.samples
    groups = group_samples(samples.sites, samples.rows, samples.columns)[is_tested]
    predictions = np.array([candidate.held_out_predictions[is_tested] for candidate in candidates])
    correctness = (predictions == labels).astype(float)
    best_index = correctness.sum(axis=1).argmax()
    return [
        CandidateScores(
            method=candidate.method,
            matrix=accuracy.compute_confusion_matrix(
                predictions[index], labels, len(data.sites.legend.classes)
            ),
            accuracy_ci95=compute_clustered_t_test(correctness[index], groups)[0],
            p_value=None
            if index == best_index
            else compute_clustered_t_test(correctness[best_index] - correctness[index], groups)[1],
            areas_km2=areas_km2[index],
            seconds=candidate.seconds,
        )
        for index, candidate in enumerate(candidates)
    ]


def compute_clustered_t_test(values: np.ndarray, groups: np.ndarray) -> tuple[float | None, float | None]:
    """Return the half-width of the mean's 95 % confidence interval, and the two-sided p-value of a mean of 0.

    The standard error is cluster-robust: values with the same id in `groups` may be correlated. Both results are
    None with fewer than two groups.
    """
    from scipy.special import stdtr, stdtrit

    residual_sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    degrees = len(residual_sums) - 1
    if degrees < 1:
        return None, None
    standard_error = np.sqrt((degrees + 1) / degrees * (residual_sums**2).sum()) / len(values)
    statistic = abs(values.mean()) / max(standard_error, 1e-12)
    return float(stdtrit(degrees, 0.975) * standard_error), float(2 * stdtr(degrees, -statistic))


def tabulate_scores(scores: Sequence[CandidateScores], class_names: Sequence[str]) -> Table:
    """Return one row for each classifier, with columns `f1_<class>` and `km2_<class>` for each class."""
    class_columns = make_unique_names(
        [f"{prefix}_{name}" for prefix in ("f1", "km2") for name in class_names]
    )
    number_columns = ["overall_accuracy", "kappa", "accuracy_ci95", "p_value", *class_columns, "seconds"]
    rows = [
        (
            entry.method,
            entry.overall_accuracy,
            entry.kappa,
            entry.accuracy_ci95,
            entry.p_value,
            *entry.f1_scores,
            *entry.areas_km2,
            entry.seconds,
        )
        for entry in scores
    ]
    return Table({"method": str, **dict.fromkeys(number_columns, float)}, rows)


def tabulate_separability(data: TrainingData) -> Table:
    """Return the Jeffries-Matusita distance of each pair of classes, with the least separable first."""
    distances = GaussianClasses.fit(data.band_values, data.labels).compute_jeffries_matusita()
    names = data.sites.legend.names
    rows = [
        (names[pair[0]], names[pair[1]], distances[pair])
        for pair in sorted(distances, key=distances.__getitem__)
    ]
    return Table({"name": str, "other_name": str, "jeffries_matusita": float}, rows)
