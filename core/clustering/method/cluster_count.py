"""Selection of the number of clusters by validity indices."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.feedback import Feedback
from ...metrics.validity import ClusterValidity
from .feature_space import assign_points
from .fuzzy_c_means import KMEANS_FUZZINESS, fit_centres
from .initialisation import TRIAL_ITERATIONS, add_centres, find_initial_centres

MIN_CLUSTER_COUNT = 2
MAX_SEARCHED_CLUSTER_COUNT = 12


@dataclass(frozen=True)
class Partition:
    """Cluster centres, shaped (cluster_count, axis_count), and their validity indices."""

    centres: np.ndarray
    validity: ClusterValidity

    @classmethod
    def from_centres(cls, points: np.ndarray, centres: np.ndarray) -> Partition:
        """Assign each point to its nearest centre and score the result. Empty clusters are dropped."""
        occupied, labels = np.unique(assign_points(points, centres), return_inverse=True)
        return cls(centres[occupied], ClusterValidity.from_labels(points, labels))

    @property
    def rank(self) -> tuple[int, float]:
        """A sort key: the greater, the better the partition."""
        return self.validity.rank


def scan_cluster_counts(points: np.ndarray, rng: np.random.Generator, feedback: Feedback) -> list[Partition]:
    """Return the best k-means partition for each cluster count from 2 to 12.

    Each count is tried from random starts, and from the previous partition plus one centre. The scan stops
    early if `points`, shaped (axis_count, point_count), has too few distinct values.
    """
    partitions: list[Partition] = []
    cluster_counts = range(MIN_CLUSTER_COUNT, MAX_SEARCHED_CLUSTER_COUNT + 1)
    for index, cluster_count in enumerate(cluster_counts):
        step_feedback = feedback.with_progress_step(index, len(cluster_counts))
        starts = [
            find_initial_centres(points, cluster_count, KMEANS_FUZZINESS, rng=rng, feedback=step_feedback)
        ]
        if partitions:
            starts.append(add_centres(cluster_count, partitions[-1].centres, points, rng))
        fits = [fit_centres(points, start, KMEANS_FUZZINESS, TRIAL_ITERATIONS) for start in starts]
        best_fit = min(fits, key=lambda fit: fit.history[-1])
        partitions.append(Partition.from_centres(points, best_fit.centres))
        if len(best_fit.centres) < cluster_count:
            break
    return partitions
