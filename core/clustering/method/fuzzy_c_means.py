"""Fuzzy c-means (Bezdek 1981) in MapReduce form: the centres depend on the points only through sums.

With d the distance to a centre and m the fuzziness, a membership w is proportional to d^(-2/(m-1)), and a
centre is the mean of the points weighted by w^m. KMEANS_FUZZINESS gives k-means.

Points are float32 (axis_count, point_count), and centres are (cluster_count, axis_count).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...base.feedback import SILENT, Feedback
from ...numerics.jit import compile_kernel, compile_reduction_kernel

KMEANS_FUZZINESS = 1.0
BLOCK_SIZE = 512  # points
MAX_ITERATIONS = 300
TOLERANCE = 1e-4  # relative to the standard distance of the points
_EPSILON = np.float32(1e-30)  # added to squared distances, to avoid division by zero


@dataclass(frozen=True)
class ClusterSums:
    """Sufficient statistics of a set of points, by cluster.

    Attributes
    ----------
    points : (cluster_count, axis_count) array
        The sum of w^m x.
    weights : (cluster_count,) array
        The sum of w^m.
    squares : (cluster_count,) array
        The sum of w^m d². Its total is the objective J.
    """

    points: np.ndarray
    weights: np.ndarray
    squares: np.ndarray

    def __add__(self, other: ClusterSums) -> ClusterSums:
        return ClusterSums(
            self.points + other.points, self.weights + other.weights, self.squares + other.squares
        )

    def update_centres(self, centres: np.ndarray) -> np.ndarray:
        """Return the centres of the next iteration. A centre with zero weight is unchanged."""
        weights = self.weights[:, None]
        return np.divide(self.points, weights, out=centres.astype(float), where=weights > 0)


@dataclass(frozen=True)
class CentreFit:
    """Fitted centres, and the objective at each iteration (`history`)."""

    centres: np.ndarray
    history: list[float]


def fit_centres(
    points: np.ndarray,
    initial_centres: np.ndarray,
    fuzziness: float,
    max_iterations: int = MAX_ITERATIONS,
    feedback: Feedback = SILENT,
) -> CentreFit:
    """Fit cluster centres to points that are in memory.

    Parameters
    ----------
    points : (axis_count, point_count) float32 array
    initial_centres : (cluster_count, axis_count) array
    fuzziness : float
        The exponent m, at least 1. Higher values give softer memberships.
    max_iterations : int
    feedback : Feedback
        Receives progress, and can cancel the fit.
    """
    return iterate_until_converged(
        lambda centres: compute_cluster_sums(points, centres, fuzziness),
        initial_centres,
        standard_distance=compute_standard_distance(points),
        max_iterations=max_iterations,
        feedback=feedback,
    )


def compute_cluster_sums(points: np.ndarray, centres: np.ndarray, fuzziness: float) -> ClusterSums:
    """Compute the sufficient statistics of `points`: the map step."""
    sums = np.zeros((len(centres), len(points) + 2))
    _accumulate_sums(points, _as_float32(centres), float(fuzziness), _allocate_workspace(centres), sums=sums)
    return ClusterSums(points=sums[:, 2:], weights=sums[:, 0], squares=sums[:, 1])


def iterate_until_converged(
    compute_sums: Callable[[np.ndarray], ClusterSums],
    centres: np.ndarray,
    standard_distance: float,
    max_iterations: int = MAX_ITERATIONS,
    feedback: Feedback = SILENT,
) -> CentreFit:
    """Update the centres until they converge: the reduce step.

    Parameters
    ----------
    compute_sums : callable
        Takes centres, and returns their sums over all points.
    centres : (cluster_count, axis_count) array
        The initial centres.
    standard_distance : float
        The scale of the points. Iteration stops once no centre moves by more than TOLERANCE times this.
    max_iterations : int
    feedback : Feedback
        Receives progress, and can cancel the fit.
    """
    history = []
    for iteration in range(max_iterations):
        feedback.set_progress(iteration / (iteration + 20))
        sums = compute_sums(centres)
        history.append(float(sums.squares.sum()))
        previous_centres, centres = centres, sums.update_centres(centres)
        if np.square(centres - previous_centres).sum(axis=1).max() <= (TOLERANCE * standard_distance) ** 2:
            break
    return CentreFit(centres, history)


def compute_standard_distance(points: np.ndarray) -> float:
    """Compute the root-mean-square distance of the points from their mean."""
    return float(np.sqrt(points.var(axis=1).sum()))


def compute_memberships(points: np.ndarray, centres: np.ndarray, fuzziness: float) -> np.ndarray:
    """Compute float32 memberships, shaped (cluster_count, point_count). Each column sums to 1."""
    memberships = np.empty((len(centres), points.shape[1]), np.float32)
    _fill_memberships(
        points, _as_float32(centres), float(fuzziness), _allocate_workspace(centres), memberships=memberships
    )
    return memberships


def _as_float32(centres: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(centres, np.float32)


def _allocate_workspace(centres: np.ndarray) -> np.ndarray:
    """Allocate the rows that the kernels use for one block of points.

    [0, cluster] is the squared distance, [1, cluster] the affinity, [2, 0] the minimum squared distance and
    [2, 1] the total affinity.
    """
    return np.zeros((3, max(2, len(centres)), BLOCK_SIZE), np.float32)


@compile_kernel
def _fill_distances(points: np.ndarray, start: int, centres: np.ndarray, workspace: np.ndarray) -> int:
    """Fill a block's squared distances and their minimum, and return the block's length."""
    count = min(BLOCK_SIZE, points.shape[1] - start)
    minimum = workspace[2, 0]
    for i in range(count):
        minimum[i] = np.inf
    for cluster in range(len(centres)):
        squares = workspace[0, cluster]
        for i in range(count):
            squares[i] = _EPSILON
        for axis in range(len(points)):
            values, centre = points[axis, start : start + count], centres[cluster, axis]
            for i in range(count):
                squares[i] += (values[i] - centre) * (values[i] - centre)
        for i in range(count):
            minimum[i] = squares[i] if squares[i] < minimum[i] else minimum[i]
    return count


@compile_kernel
def _fill_affinities(cluster_count: int, count: int, fuzziness: float, workspace: np.ndarray) -> None:
    """Fill the affinities (min d² / d²)^(1/(m-1)), and their total over the clusters."""
    minimum, total = workspace[2, 0], workspace[2, 1]
    for i in range(count):
        total[i] = 0
    for cluster in range(cluster_count):
        squares, affinities = workspace[0, cluster], workspace[1, cluster]
        for i in range(count):
            affinities[i] = minimum[i] / squares[i]
        # A general power does not vectorise, so the common exponents are special cases.
        if fuzziness == KMEANS_FUZZINESS:
            for i in range(count):
                affinities[i] = affinities[i] == 1 and total[i] == 0
        elif fuzziness == 1.5:
            for i in range(count):
                affinities[i] *= affinities[i]
        elif fuzziness != 2:
            for i in range(count):
                affinities[i] **= np.float32(1 / (fuzziness - 1))
        for i in range(count):
            total[i] += affinities[i]


@compile_reduction_kernel
def _accumulate_sums(
    points: np.ndarray, centres: np.ndarray, fuzziness: float, workspace: np.ndarray, sums: np.ndarray
) -> None:
    """Add the sums of w^m, w^m d² and w^m x, in that order, to each cluster's row of `sums`."""
    factor, total = workspace[2, 0], workspace[2, 1]
    for start in range(0, points.shape[1], BLOCK_SIZE):
        count = _fill_distances(points, start, centres, workspace)
        _fill_affinities(len(centres), count, fuzziness, workspace)
        # w^m d² = affinity * factor, where factor = min d² / total^m. That takes one power for each point.
        if fuzziness == 1.5:
            for i in range(count):
                factor[i] /= total[i] * np.sqrt(total[i])
        elif fuzziness == 2:
            for i in range(count):
                factor[i] /= total[i] * total[i]
        elif fuzziness != KMEANS_FUZZINESS:
            for i in range(count):
                factor[i] /= total[i] ** np.float32(fuzziness)
        for cluster in range(len(centres)):
            squares, weights = workspace[0, cluster], workspace[1, cluster]
            weight_sum = objective = np.float32(0)
            for i in range(count):
                weighted_square = weights[i] * factor[i]
                weights[i] = weighted_square / squares[i]
                objective += weighted_square
                weight_sum += weights[i]
            sums[cluster, 0] += weight_sum
            sums[cluster, 1] += objective
            for axis in range(len(points)):
                values, moment = points[axis, start : start + count], np.float32(0)
                for i in range(count):
                    moment += weights[i] * values[i]
                sums[cluster, 2 + axis] += moment


@compile_kernel
def _fill_memberships(
    points: np.ndarray, centres: np.ndarray, fuzziness: float, workspace: np.ndarray, memberships: np.ndarray
) -> None:
    for start in range(0, points.shape[1], BLOCK_SIZE):
        count = _fill_distances(points, start, centres, workspace)
        _fill_affinities(len(centres), count, fuzziness, workspace)
        for cluster in range(len(centres)):
            affinities, total = workspace[1, cluster], workspace[2, 1]
            out = memberships[cluster, start : start + count]
            for i in range(count):
                out[i] = affinities[i] / total[i]
