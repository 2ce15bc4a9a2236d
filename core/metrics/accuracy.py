"""Accuracy of a class map, and error-adjusted area estimates (Olofsson et al. 2014; Stehman 2014).

A confusion matrix has a row for each predicted class and a column for each reference class.
An undefined value is NaN in an array, and None as a scalar.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

Z_95 = 1.96


def compute_confusion_matrix(predicted: np.ndarray, reference: np.ndarray, class_count: int) -> np.ndarray:
    """Count the samples of each pair of predicted and reference class.

    Parameters
    ----------
    predicted, reference : (sample_count,) array
        Class indices in [0, class_count).
    class_count : int
        The number of rows and columns of the result.
    """
    cell_indices = predicted.astype(int) * class_count + reference
    return np.bincount(cell_indices, minlength=class_count**2).reshape(class_count, class_count)


def to_optional_float(value: float | np.ndarray) -> float | None:
    """Convert a scalar to a float, or to None if it is not finite."""
    return float(value) if np.isfinite(value) else None


def compute_overall_accuracy(matrix: np.ndarray) -> float | None:
    """Compute the fraction of a confusion matrix that is on its diagonal; None if the matrix is empty."""
    return to_optional_float(_divide(matrix.trace(), matrix.sum()))


def compute_kappa(matrix: np.ndarray) -> float | None:
    """Compute Cohen's kappa of a confusion matrix; None if the matrix is empty or has a single class."""
    fractions = _divide(matrix, matrix.sum())
    expected_agreement = fractions.sum(axis=0) @ fractions.sum(axis=1)
    return to_optional_float(_divide(fractions.trace() - expected_agreement, 1 - expected_agreement))


def compute_users_accuracy(matrix: np.ndarray) -> np.ndarray:
    """Compute the user's accuracy (precision) of each class of a confusion matrix."""
    return _divide(matrix.diagonal(), matrix.sum(axis=1))


def compute_producers_accuracy(matrix: np.ndarray) -> np.ndarray:
    """Compute the producer's accuracy (recall) of each class of a confusion matrix."""
    return _divide(matrix.diagonal(), matrix.sum(axis=0))


@dataclass(frozen=True)
class SampleUnits:
    """Reference samples as columns, with one row for each sample unit and predicted class.

    A sample unit is a point, or the intersection of a polygon with a stratum.

    Attributes
    ----------
    unit : (row_count,) array
        The identifier of the unit. Rows of one unit are not independent.
    stratum, predicted, reference : (row_count,) array
        Zero-based indices of the stratum, the map's class and the reference class.
    pixel_count : (row_count,) array
        The pixels in the row, summed over its pooled units.
    unit_count : (row_count,) array
        The number of identical units that the row pools; usually 1.
    """

    unit: np.ndarray
    stratum: np.ndarray
    predicted: np.ndarray
    reference: np.ndarray
    pixel_count: np.ndarray
    unit_count: np.ndarray

    def compute_confusion_matrix(self, class_count: int, weights: np.ndarray | int = 1) -> np.ndarray:
        """Compute the confusion matrix in pixels, with each row multiplied by its entry in `weights`."""
        cell_indices = self.predicted * class_count + self.reference
        cells = np.bincount(cell_indices, self.pixel_count * weights, class_count**2)
        return cells.reshape(class_count, class_count)

    def select_rows(self, rows: np.ndarray) -> SampleUnits:
        """Return the rows that a boolean mask or an index array selects."""
        return SampleUnits(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def strata_are_classes(self) -> bool:
        """Whether strata and predicted classes correspond one to one."""
        pairs = np.unique(np.column_stack([self.stratum, self.predicted]), axis=0)
        return len(pairs) == len(np.unique(self.stratum)) == len(np.unique(self.predicted))

    def compute_pixel_weights(self, stratum_fractions: np.ndarray) -> np.ndarray:
        """Compute the fraction of the map that one pixel of each row represents.

        Every weight is NaN if a stratum with a positive entry in `stratum_fractions` has no sample.
        """
        stratum_totals = np.bincount(self.stratum, self.pixel_count, len(stratum_fractions))
        is_complete = stratum_totals[stratum_fractions > 0].all()
        return _divide(stratum_fractions, stratum_totals)[self.stratum] * (1 if is_complete else np.nan)

    def estimate_ratio_interval(
        self, stratum_fractions: np.ndarray, in_numerator: np.ndarray, in_denominator: np.ndarray
    ) -> float:
        """Estimate the half-width of the 95 % confidence interval of a ratio of two areas (Stehman 2014).

        Parameters
        ----------
        stratum_fractions : (stratum_count,) array
            The fraction of the map's area in each stratum.
        in_numerator, in_denominator : (row_count,) bool array
            The rows that count towards each area.
        """
        stratum_count = len(stratum_fractions)
        row_areas = self.compute_pixel_weights(stratum_fractions) * self.pixel_count
        denominator = row_areas @ in_denominator
        residuals = in_numerator - _divide(row_areas @ in_numerator, denominator) * in_denominator
        stratum_means = _divide(
            np.bincount(self.stratum, self.pixel_count * residuals, stratum_count),
            np.bincount(self.stratum, self.pixel_count, stratum_count),
        )
        residuals = row_areas * (residuals - stratum_means[self.stratum])

        first_rows, unit_indices = self.group_rows_by_unit(stratum_count)
        strata, pooled_counts = self.stratum[first_rows], self.unit_count[first_rows]
        sample_sizes = np.bincount(strata, pooled_counts)[strata]
        squared_residuals = np.bincount(unit_indices, residuals) ** 2 / pooled_counts
        variance = _divide(sample_sizes, sample_sizes - 1) @ squared_residuals
        return float(Z_95 * _divide(np.sqrt(variance), denominator))

    def group_rows_by_unit(self, stratum_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the first row of each distinct (unit, stratum) pair, and each row's index among the pairs."""
        keys = self.unit * stratum_count + self.stratum
        _, first_rows, unit_indices = np.unique(keys, return_index=True, return_inverse=True)
        return first_rows, unit_indices


@dataclass(frozen=True)
class StratifiedEstimate:
    """Area-weighted estimates from a stratified random sample.

    Attributes
    ----------
    matrix : (class_count, class_count) array
        The confusion matrix, as fractions of the map's area.
    intervals : (class_count,) array
        The half-width of the 95 % confidence interval of each class's area fraction.
    unit_counts : (stratum_count,) array
        The number of independent samples in each stratum.
    """

    matrix: np.ndarray
    intervals: np.ndarray
    unit_counts: np.ndarray

    @classmethod
    def from_samples(
        cls, samples: SampleUnits, stratum_fractions: np.ndarray, class_count: int
    ) -> StratifiedEstimate:
        """Estimate from a random sample within each stratum. The strata need not be the map's classes.

        The variance is that of a ratio estimator on a cluster sample. For points it is Olofsson's equation 10.
        """
        stratum_count, weights = len(stratum_fractions), stratum_fractions[:, None]
        first_rows, unit_indices = samples.group_rows_by_unit(stratum_count)
        unit_sizes = np.bincount(unit_indices, samples.pixel_count)
        strata, pooled_counts = samples.stratum[first_rows], samples.unit_count[first_rows]
        cell_indices = strata * class_count + samples.reference[first_rows]
        sums, squares = (
            np.bincount(cell_indices, moment, stratum_count * class_count).reshape(stratum_count, class_count)
            for moment in (unit_sizes, unit_sizes**2 / pooled_counts)
        )
        unit_counts = np.bincount(strata, pooled_counts, stratum_count)[:, None]
        totals = sums.sum(axis=1, keepdims=True)
        proportions = _divide(sums, totals)
        other_squares = squares.sum(axis=1, keepdims=True) - squares
        residuals = squares * (1 - proportions) ** 2 + other_squares * proportions**2
        stratum_variances = _divide(unit_counts * residuals, (unit_counts - 1) * totals**2)
        variances = np.where(weights > 0, weights**2 * stratum_variances, 0)
        matrix = samples.compute_confusion_matrix(class_count, _divide(weights, totals)[samples.stratum, 0])
        is_complete = (totals[weights > 0] > 0).all()
        return cls(
            matrix=matrix if is_complete else matrix * np.nan,
            intervals=Z_95 * np.sqrt(variances.sum(axis=0)),
            unit_counts=unit_counts[:, 0],
        )

    @classmethod
    def from_domain(
        cls, samples: SampleUnits, in_domain: np.ndarray, stratum_fractions: np.ndarray, class_count: int
    ) -> StratifiedEstimate:
        """Estimate for a domain: a subregion of the map that is independent of the strata.

        `in_domain` marks the rows of `samples` in the domain. The fractions are relative to its area.
        """
        weights = samples.compute_pixel_weights(stratum_fractions) * in_domain
        matrix = samples.compute_confusion_matrix(class_count, weights)
        intervals = [
            samples.estimate_ratio_interval(
                stratum_fractions, in_domain & (samples.reference == class_index), in_domain
            )
            for class_index in range(class_count)
        ]
        unit_counts = np.bincount(samples.stratum[in_domain], minlength=len(stratum_fractions))
        return cls(_divide(matrix, matrix.sum()), np.array(intervals), unit_counts)

    @property
    def area_fractions(self) -> np.ndarray:
        """The error-adjusted fraction of the area in each class."""
        return self.matrix.sum(axis=0)


def _divide(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with NaN where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
