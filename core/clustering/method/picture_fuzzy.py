"""The degrees of picture fuzzy clustering (PFC; Thong and Son 2016).

For each cluster, a pixel has a positive degree u, a neutral degree eta and a refusal degree xi. The objective
depends only on u (2 - xi), which is the fuzzy c-means membership w. The centres and labels are therefore
those of `fuzzy_c_means`, and the degrees are a function of a pixel's memberships:

    u = w / (2 - xi)
    eta = exp(-xi) / sum(exp(-xi)) * (1 - mean(xi))
    xi = 1 - s - (1 - s^alpha)^(1/alpha),  s = u + eta
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...numerics.jit import compile_kernel

INITIAL_TABLE_STEPS = 1024  # resolution of the table of initial xi against w
REFUSAL_TABLE_STEPS = 32768  # xi is tabulated against s, because its two powers would dominate the run time
BLOCK_SIZE = 256  # pixels


@dataclass(frozen=True)
class PictureDegrees:
    """The neutral and refusal degrees, each shaped (cluster_count, pixel_count)."""

    neutral: np.ndarray
    refusal: np.ndarray

    def compute_positive(self, memberships: np.ndarray) -> np.ndarray:
        """Compute the positive degrees from the memberships that these degrees were derived from."""
        return memberships / (2 - self.refusal)


def compute_picture_degrees(memberships: np.ndarray, exponent: float) -> PictureDegrees:
    """Compute the neutral and refusal degrees by fixed-point iteration.

    Parameters
    ----------
    memberships : (cluster_count, pixel_count) float32 array
        Fuzzy c-means memberships. Each column sums to 1.
    exponent : float
        Alpha, in (0, 1]. A lower value increases the refusal degree.
    """
    iteration_count = 3 if exponent >= 0.6 else 5  # further iterations change the degrees negligibly
    initial_table = _tabulate_initial_refusal(exponent, len(memberships))
    return _solve_degrees(memberships, exponent, initial_table, iteration_count)


def rank_memberships(memberships: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find each pixel's strongest cluster and its confusion index.

    Parameters
    ----------
    memberships : (cluster_count, pixel_count) float32 array

    Returns
    -------
    labels : (pixel_count,) uint8 array
        The 0-based cluster with the largest membership.
    confusion : (pixel_count,) float32 array
        The second largest membership divided by the largest: 0 for a crisp pixel, 1 for a tie.
    """
    labels, largest, second_largest = np.zeros((3, memberships.shape[1]), np.float32)
    _find_two_largest(memberships, labels, largest, second_largest)
    return labels.astype(np.uint8), second_largest / np.maximum(largest, np.float32(1e-30))


def _solve_degrees(
    memberships: np.ndarray, exponent: float, initial_table: np.ndarray, iteration_count: int
) -> PictureDegrees:
    neutral, refusal = np.empty_like(memberships), np.empty_like(memberships)
    _iterate_degrees(
        w=memberships,
        initial_table=initial_table,
        iteration_count=iteration_count,
        refusal_table=_tabulate_refusal(exponent),
        eta=neutral,
        xi=refusal,
        workspace=np.zeros((4, max(2, len(memberships)), BLOCK_SIZE), np.float32),
    )
    return PictureDegrees(neutral, refusal)


@lru_cache(maxsize=4)
def _tabulate_initial_refusal(exponent: float, cluster_count: int) -> np.ndarray:
    """Tabulate the converged xi against w, with 1 - w divided equally among the other clusters.

    The actual division has little effect, so the table is a good initial value for any pixel.
    """
    w = np.linspace(0, 1, INITIAL_TABLE_STEPS + 1, dtype=np.float32)
    memberships = np.array([w, *((1 - w) / (cluster_count - 1) for _ in range(cluster_count - 1))])
    return _solve_degrees(memberships, exponent, np.zeros_like(w), iteration_count=30).refusal[0]


@lru_cache(maxsize=4)
def _tabulate_refusal(exponent: float) -> np.ndarray:
    """Tabulate xi against s."""
    s = np.linspace(0, 1, REFUSAL_TABLE_STEPS + 1)
    return np.maximum(0, 1 - s - (1 - s**exponent) ** (1 / exponent)).astype(np.float32)


@compile_kernel
def _find_two_largest(
    memberships: np.ndarray, labels: np.ndarray, largest: np.ndarray, second_largest: np.ndarray
) -> None:
    for cluster in range(len(memberships)):
        for i in range(len(labels)):
            membership, maximum = memberships[cluster, i], largest[i]
            labels[i] = max(labels[i], np.float32(cluster) * np.float32(membership > maximum))
            second_largest[i] = max(second_largest[i], min(maximum, membership))
            largest[i] = max(maximum, membership)


@compile_kernel
def _iterate_degrees(
    w: np.ndarray,
    initial_table: np.ndarray,
    iteration_count: int,
    refusal_table: np.ndarray,
    eta: np.ndarray,
    xi: np.ndarray,
    workspace: np.ndarray,
) -> None:
    """Fill `eta` and `xi`, block by block.

    Each block of w, eta and xi is held in `workspace`, because a tile's rows are a power of two apart and
    would evict each other from the CPU cache.
    """
    for start in range(0, w.shape[1], BLOCK_SIZE):
        count = min(BLOCK_SIZE, w.shape[1] - start)
        for cluster in range(len(w)):
            memberships = w[cluster, start : start + count]
            for i in range(count):
                workspace[0, cluster, i] = memberships[i]
            for i in range(count):
                step = np.int32(memberships[i] * np.float32(INITIAL_TABLE_STEPS) + np.float32(0.5))
                workspace[2, cluster, i] = initial_table[min(np.uint32(step), np.uint32(INITIAL_TABLE_STEPS))]
        for _ in range(iteration_count):
            _update_degrees(
                cluster_count=len(w),
                refusal_table=refusal_table,
                w=workspace[0],
                eta=workspace[1],
                xi=workspace[2],
                scale=workspace[3, 0],
                scratch=workspace[3, 1],
            )
        for cluster in range(len(w)):
            neutral, refusal = eta[cluster, start : start + count], xi[cluster, start : start + count]
            for i in range(count):
                neutral[i], refusal[i] = workspace[1, cluster, i], workspace[2, cluster, i]


@compile_kernel
def _update_degrees(
    cluster_count: int,
    refusal_table: np.ndarray,
    w: np.ndarray,
    eta: np.ndarray,
    xi: np.ndarray,
    scale: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Apply one fixed-point iteration to a block: update eta from xi, then xi from eta."""
    unity = np.float32(1)
    for i in range(BLOCK_SIZE):
        scale[i] = scratch[i] = 0
    for cluster in range(cluster_count):
        for i in range(BLOCK_SIZE):
            x = xi[cluster, i]
            even, odd = np.float32(120) + np.float32(12) * x * x, x * (np.float32(60) + x * x)
            eta[cluster, i] = (even - odd) / (
                even + odd
            )  # Padé approximant of exp(-x); error < 4e-6 to x = 1
        for i in range(BLOCK_SIZE):
            scale[i] += eta[cluster, i]
        for i in range(BLOCK_SIZE):
            scratch[i] += xi[cluster, i]
    for i in range(BLOCK_SIZE):
        scale[i] = (unity - scratch[i] / np.float32(cluster_count)) / scale[i]
    for cluster in range(cluster_count):
        for i in range(BLOCK_SIZE):
            eta[cluster, i] *= scale[i]
        for i in range(BLOCK_SIZE):
            s = w[cluster, i] / (np.float32(2) - xi[cluster, i]) + eta[cluster, i]
            scratch[i] = (s if s < unity else unity) * np.float32(REFUSAL_TABLE_STEPS) + np.float32(0.5)
        for i in range(BLOCK_SIZE):
            xi[cluster, i] = refusal_table[np.uint32(np.int32(scratch[i]))]
