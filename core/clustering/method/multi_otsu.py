"""Multi-level Otsu thresholding: the thresholds that maximise the between-class variance.

A cut is the index of the first histogram level of a class. The searches take the table that
`LevelHistogram.compute_variance_table` returns.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from ...numerics.jit import compile_kernel
from ...optimisers.interface import Optimiser, Optimum, SearchBounds

FINE_BIN_COUNT = 65536  # one bin for every 8-bit or 16-bit value
MAX_LEVELS = 1024


@dataclass(frozen=True)
class FineHistogram:
    """A mergeable histogram: the count and maximum of each occupied bin, and the overall minimum.

    The bin width is the smallest power of two that covers the range, and bins are aligned to zero. A tile's
    bins therefore nest in the scene's, so the scene's range is not needed in advance.
    """

    counts: np.ndarray
    maxima: np.ndarray
    minimum: float

    @classmethod
    def from_values(cls, values: np.ndarray) -> FineHistogram:
        """Bin a non-empty 1-D array of finite values."""
        return cls._from_weighted_values(values, np.ones(1, np.int64), float(values.min()))

    @classmethod
    def merge(cls, histograms: Sequence[FineHistogram]) -> FineHistogram:
        """Return the histogram of the union of the histograms' values."""
        counts = np.concatenate([histogram.counts for histogram in histograms])
        maxima = np.concatenate([histogram.maxima for histogram in histograms])
        return cls._from_weighted_values(maxima, counts, min(histogram.minimum for histogram in histograms))

    @classmethod
    def _from_weighted_values(cls, values: np.ndarray, weights: np.ndarray, minimum: float) -> FineHistogram:
        maximum = float(values.max())
        scale = 2.0 ** -math.frexp((maximum - minimum) / FINE_BIN_COUNT / 2)[1]
        while math.floor(maximum * scale) - math.floor(minimum * scale) >= FINE_BIN_COUNT:
            scale /= 2
        counts = np.zeros(FINE_BIN_COUNT, np.int64)
        maxima = np.full(FINE_BIN_COUNT, -np.inf, np.float32)
        first_bin = float(math.floor(minimum * scale))
        _accumulate_bins(values, weights, scale=scale, first_bin=first_bin, counts=counts, maxima=maxima)
        occupied = np.flatnonzero(counts > 0)
        return cls(counts[occupied], maxima[occupied], minimum)


@dataclass(frozen=True)
class LevelHistogram:
    """The pixel count, mean and maximum of at most MAX_LEVELS occupied levels, in ascending order."""

    counts: np.ndarray
    means: np.ndarray
    maxima: np.ndarray

    @classmethod
    def from_fine_histogram(cls, bins: FineHistogram) -> LevelHistogram:
        """Merge equal numbers of occupied bins into levels, so that outliers do not reduce the resolution."""
        counts, maxima = bins.counts, bins.maxima.astype(float)
        edges = np.unique(np.linspace(0, len(counts), MAX_LEVELS + 1).round().astype(int))
        level_counts = np.add.reduceat(counts, edges[:-1])
        means = np.add.reduceat(counts * maxima, edges[:-1]) / level_counts
        return cls(level_counts, means, maxima[edges[1:] - 1])

    def compute_variance_table(self) -> np.ndarray:
        """Compute a table whose [a, b] is the fraction of variance explained by a class of levels a to b - 1."""
        probabilities = self.counts / self.counts.sum()
        deviations = self.means - probabilities @ self.means
        cumulative_probability = np.concatenate([[0], np.cumsum(probabilities)])
        cumulative_moment = np.concatenate([[0], np.cumsum(probabilities * deviations)])
        class_probability = cumulative_probability[None] - cumulative_probability[:, None]
        class_moment = cumulative_moment[None] - cumulative_moment[:, None]
        variances = np.divide(
            class_moment**2,
            class_probability,
            out=np.zeros_like(class_probability),
            where=class_probability > 0,
        )
        return variances / (probabilities @ deviations**2)

    def get_thresholds(self, cuts: np.ndarray) -> np.ndarray:
        """Return the maximum value of each class except the last."""
        return self.maxima[cuts - 1]


def compute_explained_variance(variance_table: np.ndarray, cuts: np.ndarray) -> float:
    """Compute the between-class variance of ascending `cuts`, as a fraction of the total variance."""
    return float(
        variance_table[0, cuts[0]] + variance_table[cuts[:-1], cuts[1:]].sum() + variance_table[cuts[-1], -1]
    )


def find_exact_cuts(variance_table: np.ndarray, cut_count: int) -> np.ndarray:
    """Find the optimal cuts by dynamic programming over the first level of the last class."""
    table = np.where(np.tri(len(variance_table), dtype=bool), -np.inf, variance_table).T.copy()
    best_totals, predecessors = table[:, 0], []
    for _ in range(cut_count):
        totals = table + best_totals
        predecessors.append(totals.argmax(axis=1))
        best_totals = totals.max(axis=1)
    cuts = [len(table) - 1]
    for predecessor in reversed(predecessors):
        cuts.append(predecessor[cuts[-1]])
    return np.array(cuts[:0:-1])


def search_cuts(
    variance_table: np.ndarray, cut_count: int, optimiser: Optimiser, rng: np.random.Generator
) -> tuple[np.ndarray, Optimum]:
    """Search for cuts with a metaheuristic, and return them with the optimiser's result."""

    def to_cuts(point: np.ndarray) -> np.ndarray:
        return np.sort(np.rint(point).astype(int))

    def compute_cost(point: np.ndarray) -> float:
        return 1 + 1e-9 - compute_explained_variance(variance_table, to_cuts(point))

    bounds = SearchBounds(np.full(cut_count, 1.0), np.full(cut_count, len(variance_table) - 2.0))
    optimum = optimiser.minimise(compute_cost, bounds, rng)
    return to_cuts(optimum.point), optimum


def refine_cuts(variance_table: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """Improve cuts by hill climbing. A move shifts a run of consecutive cuts by one level."""

    def score_cuts(candidate: np.ndarray) -> float:
        return compute_explained_variance(variance_table, candidate)

    indices = np.arange(len(cuts))
    run_masks = [
        (indices >= first) & (indices <= last) for first, last in combinations_with_replacement(indices, 2)
    ]
    while True:
        neighbours = [
            np.sort((cuts + step * mask).clip(1, len(variance_table) - 2))
            for mask in run_masks
            for step in (-1, 1)
        ]
        best_cuts = max(neighbours, key=score_cuts)
        if score_cuts(best_cuts) <= score_cuts(cuts):
            return cuts
        cuts = best_cuts


@compile_kernel
def _accumulate_bins(
    values: np.ndarray,
    weights: np.ndarray,
    scale: float,
    first_bin: float,
    counts: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Add values to `counts` and `maxima`. `weights` has one count for each value, or one for all."""
    weight_stride = len(weights) > 1
    for i in range(len(values)):
        bin_index = np.uint32(np.floor(values[i] * scale) - first_bin)
        counts[bin_index] += weights[np.uint32(i * weight_stride)]
        maxima[bin_index] = max(maxima[bin_index], values[i])
