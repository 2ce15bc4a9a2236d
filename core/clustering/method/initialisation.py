"""Initial cluster centres by greedy k-means++.

Points are shaped (axis_count, point_count), and centres (cluster_count, axis_count).
"""

from __future__ import annotations

import numpy as np

from ...base.feedback import Feedback
from .feature_space import assign_points
from .fuzzy_c_means import fit_centres

RESTART_COUNT = 5
TRIAL_ITERATIONS = 40  # the iteration limit of a fit that only compares initial centres
CANDIDATE_COUNT = 4  # points sampled for each new centre


def select_first_points(points: np.ndarray, count: int) -> np.ndarray:
    """Return a contiguous subsample of at most `count` points. `points` must be in random order."""
    return np.ascontiguousarray(points[:, :count])


def add_centres(
    cluster_count: int, centres: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Extend `centres`, which may be empty, to `cluster_count` centres.

    Candidates are sampled in proportion to their squared distance from the nearest centre, and the one that
    reduces the total most is added. Fewer centres are returned if every point coincides with one.
    """
    if not len(centres):
        centres = points[:, [rng.integers(points.shape[1])]].T
    squared_distances = np.square(points - centres.T[:, assign_points(points, centres)]).sum(axis=0)
    while len(centres) < cluster_count and squared_distances.any():
        cumulative = squared_distances.cumsum(dtype=float)
        candidates = points[:, np.searchsorted(cumulative, rng.random(CANDIDATE_COUNT) * cumulative[-1])].T
        by_candidate = np.minimum(squared_distances, np.square(points - candidates[:, :, None]).sum(axis=1))
        best_index = by_candidate.sum(axis=1).argmin()
        centres = np.vstack([centres, candidates[best_index]])
        squared_distances = by_candidate[best_index]
    return centres


def find_initial_centres(
    points: np.ndarray, cluster_count: int, fuzziness: float, rng: np.random.Generator, feedback: Feedback
) -> np.ndarray:
    """Run several short fits from random starts, and return the centres with the lowest objective."""
    fits = [
        fit_centres(
            points,
            initial_centres=add_centres(cluster_count, np.empty(0), points, rng),
            fuzziness=fuzziness,
            max_iterations=TRIAL_ITERATIONS,
            feedback=feedback.with_progress_step(restart, RESTART_COUNT),
        )
        for restart in range(RESTART_COUNT)
    ]
    return min(fits, key=lambda fit: fit.history[-1]).centres
