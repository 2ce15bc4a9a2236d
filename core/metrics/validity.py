"""Cluster validity indices. Higher values are better.

`points` has the shape (feature_count, point_count), and `labels` contains zero-based cluster indices.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

MAX_SILHOUETTE_POINTS = 2000
MIN_SEPARATION = 2.1  # the two halves of a uniform distribution score 1.7, and those of a Gaussian 1.3
MIN_CLUSTER_FRACTION = 0.002
_DISTANCE_BATCH_SIZE = 32


@dataclass(frozen=True)
class ClusterValidity:
    """The criteria by which clusterings with different numbers of clusters are ranked.

    Attributes
    ----------
    cluster_count : int
        The number of clusters.
    index : float
        The inverse WB index (Zhao and Fränti 2014).
    separation : float
        The minimum, over pairs of clusters, of the distance between their means divided by the sum of their
        standard deviations along the line that joins the means. It is 0 if a cluster is negligibly small.
    """

    cluster_count: int
    index: float
    separation: float

    @classmethod
    def from_labels(cls, points: np.ndarray, labels: np.ndarray) -> ClusterValidity:
        """Evaluate a clustering in which no cluster is empty."""
        means, sizes = _compute_means_and_sizes(points, labels)
        cluster_count = len(means)
        if cluster_count < 2:
            return cls(cluster_count, 0.0, 0.0)
        residuals = points - means.T[:, labels]
        variances = points.var(axis=1, dtype=float)
        total_squares = variances.sum() * len(labels)
        within_squares = max(np.square(residuals).sum(), 1e-12 * total_squares)
        # In one dimension the within-cluster sum of squares falls as 1/k², so the standard index always rises.
        exponent = 2 if variances.max() > 0.99 * variances.sum() else 1
        index = float((total_squares - within_squares) / (cluster_count**exponent * within_squares))

        offsets = means[None] - means[:, None]
        distances = np.linalg.norm(offsets, axis=2) + np.eye(cluster_count)
        # The offsets are not unit vectors, so each deviation is multiplied by the distance of its pair.
        deviations = np.array(
            [(offsets[label] @ residuals[:, labels == label]).std(axis=1) for label in range(cluster_count)]
        )
        separations = distances**2 / (deviations + deviations.T + 1e-12 * total_squares / len(labels))
        are_large_enough = sizes.min() >= max(5, MIN_CLUSTER_FRACTION * len(labels))
        separation = float(separations[~np.eye(cluster_count, dtype=bool)].min()) if are_large_enough else 0.0
        return cls(cluster_count, index, separation)

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key that prefers the largest number of well-separated clusters, and then the best index.

        Two separated clusters get no preference, because nearly every scene splits into water or cloud, and land.
        """
        is_well_separated = self.cluster_count > 2 and self.separation > MIN_SEPARATION
        return (self.cluster_count if is_well_separated else 0), self.index


def compute_pbm_index(points: np.ndarray, labels: np.ndarray) -> float | None:
    """Compute the index of Pakhira, Bandyopadhyay and Maulik (2004), in the squared units of `points`.

    The result is None for a single cluster, and if every point equals its cluster's mean.
    """
    labels = np.unique(labels, return_inverse=True)[1]
    means, _ = _compute_means_and_sizes(points, labels)
    within_distance = np.linalg.norm(points - means.T[:, labels], axis=0).sum()
    if len(means) < 2 or within_distance == 0:
        return None
    total_distance = np.linalg.norm(points - points.mean(axis=1, dtype=float, keepdims=True), axis=0).sum()
    max_separation = np.linalg.norm(means[None] - means[:, None], axis=2).max()
    return float((total_distance / within_distance * max_separation / len(means)) ** 2)


def compute_silhouette(points: np.ndarray, labels: np.ndarray) -> float | None:
    """Compute the silhouette width criterion (SWC) of the first 2,000 points; None for a single cluster."""
    labels = np.unique(labels[:MAX_SILHOUETTE_POINTS], return_inverse=True)[1]
    sizes = np.bincount(labels)
    if len(sizes) < 2:
        return None
    points = points[:, : len(labels)] - points.mean(axis=1, dtype=float, keepdims=True)
    squared_norms, one_hot = np.square(points).sum(axis=0), np.eye(len(sizes))[labels]

    batch_sums = []
    for start in range(0, len(labels), _DISTANCE_BATCH_SIZE):
        batch = slice(start, start + _DISTANCE_BATCH_SIZE)
        squared_distances = squared_norms[batch, None] - 2 * points[:, batch].T @ points + squared_norms
        batch_sums.append(np.sqrt(np.maximum(0, squared_distances)) @ one_hot)
    distance_sums = np.vstack(batch_sums)  # from each point to each cluster

    intra_distances = distance_sums[np.arange(len(labels)), labels] / np.maximum(1, sizes[labels] - 1)
    inter_distances = np.where(one_hot, np.inf, distance_sums / sizes).min(axis=1)
    widths = (inter_distances - intra_distances) / np.maximum(intra_distances, inter_distances)
    return float(np.where(sizes[labels] > 1, widths, 0).mean())


def _compute_means_and_sizes(points: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.bincount(labels)
    return np.array([np.bincount(labels, feature) / sizes for feature in points]).T, sizes
