"""Classes as multivariate normal distributions: maximum likelihood classification, and separability."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

RIDGE = (
    1e-6  # of each band's total variance; it keeps the covariance invertible if a band is constant in a class
)
MIN_SAMPLES_PER_BAND = (
    2  # a class with fewer degrees of freedom takes the remainder from the pooled covariance
)


@dataclass(frozen=True)
class GaussianClasses:
    """The mean and the covariance of each class that has samples.

    Attributes
    ----------
    labels : (class_count,) int array
        The classes, in ascending order.
    scale : (band_count, 1) array
        The factor that gives each band unit variance. The means and covariances are of the scaled bands.
    means : (class_count, band_count) array
    covariances : (class_count, band_count, band_count) array
    """

    labels: np.ndarray
    scale: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def fit(cls, pixels: np.ndarray, labels: np.ndarray) -> GaussianClasses:
        """Estimate the distributions from `pixels` of shape (band_count, sample_count), and their `labels`."""
        deviations = pixels.std(axis=1, dtype=float, keepdims=True)
        scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0)
        class_labels, counts = np.unique(labels, return_counts=True)
        means, scatters = [], []
        for label in class_labels:
            members = pixels[:, labels == label] * scale
            means.append(members.mean(axis=1))
            residuals = members - means[-1][:, None]
            scatters.append(residuals @ residuals.T)
        degrees = (counts - 1)[:, None, None]
        pooled = np.sum(scatters, axis=0) / max(1, degrees.sum())
        pooled_degrees = (MIN_SAMPLES_PER_BAND * len(pixels) - degrees).clip(0)
        covariances = (np.array(scatters) + pooled_degrees * pooled) / (degrees + pooled_degrees)
        return cls(class_labels, scale, np.array(means), covariances + RIDGE * np.eye(len(pixels)))

    def predict_labels(self, pixels: np.ndarray) -> np.ndarray:
        """Return the class with the highest likelihood, with equal priors, for each column of `pixels`."""
        scaled = pixels * self.scale
        costs = []  # -2 ln(likelihood), up to a constant
        for mean, covariance in zip(self.means, self.covariances):
            whitened = np.linalg.inv(np.linalg.cholesky(covariance)) @ (scaled - mean[:, None])
            costs.append(np.einsum("ij,ij->j", whitened, whitened) + np.linalg.slogdet(covariance)[1])
        return self.labels[np.argmin(costs, axis=0)]

    def compute_jeffries_matusita(self) -> dict[tuple[int, int], float]:
        """Return the Jeffries-Matusita distance of each pair of labels, from 0 (identical) to 2 (separable).

        It is 2 (1 - exp(-B)), where B is the Bhattacharyya distance.
        """
        log_determinants = np.linalg.slogdet(self.covariances)[1]
        distances = {}
        for first, second in combinations(range(len(self.labels)), 2):
            difference = self.means[first] - self.means[second]
            covariance = (self.covariances[first] + self.covariances[second]) / 2
            mean_term = difference @ np.linalg.solve(covariance, difference) / 8
            covariance_term = (
                np.linalg.slogdet(covariance)[1] - log_determinants[[first, second]].mean()
            ) / 2
            pair = int(self.labels[first]), int(self.labels[second])
            distances[pair] = float(-2 * np.expm1(-mean_term - covariance_term))
        return distances
