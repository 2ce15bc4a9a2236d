"""Tuning of the PCNN's threshold and linking strength, by minimising the symmetric cross-entropy."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...base.feedback import SILENT, Feedback
from ...numerics.slices import PlaneSlices, iter_block_slices
from ...optimisers.interface import Optimiser, Optimum, SearchBounds
from .pcnn import PCNN, pad_stimulus

MIN_THRESHOLD = 0.75  # only strong evidence seeds a slick; linking must recover the rest
MAX_THRESHOLD = 0.85  # a cell above this is always oil; otherwise a wide slick would have holes
MAX_LINKING = 8.0
DEFAULT_OPTIMUM = Optimum(np.array([MIN_THRESHOLD, 2.0]), 1.0, np.ones(1))
_WINDOW_SIZE, _WINDOW_COUNT = 48, 12


class CrossEntropyFitness:
    """The cost of a point (threshold, linking strength), which the optimiser minimises.

    The cost is J = D / D0, where D = sum p ln(p/q) + q ln(q/p) over all neurons, and D0 is D when no neuron
    fires. p is a neuron's stimulus plus 0.5, and q is the mean p of its class, fired or not, in its plane.

    Parameters
    ----------
    windows : sequence of (planes, rows, columns) arrays
        The stimulus on which every evaluation runs, with 0 at nodata.
    as_published : bool
        Search the threshold in [0, 1], in place of [`MIN_THRESHOLD`, `MAX_THRESHOLD`].

    Attributes
    ----------
    bounds : SearchBounds
    has_seeds : bool
        Whether any neuron exceeds the lowest threshold.
    """

    def __init__(self, windows: Sequence[np.ndarray], as_published: bool = False) -> None:
        # Stack the windows vertically, separated by a row of zeros that no pulse can cross.
        width = max(window.shape[2] for window in windows)
        planes = np.hstack(
            [np.pad(window, ((0, 0), (0, 1), (0, width - window.shape[2]))) for window in windows]
        )
        valid = planes.any(axis=0)
        self._padded_stimulus = pad_stimulus(planes)
        self._valid_indices = np.flatnonzero(np.pad(valid, 1))
        p = planes[:, valid].astype(float) + 0.5
        self._terms = np.stack([np.ones_like(p), p, np.log(p)], axis=1)
        self._term_sums, self._p_log_p_sum = self._terms.sum(axis=2), float((p * np.log(p)).sum())
        self._baseline_divergence = max(self._compute_divergence(np.zeros_like(self._term_sums)), 1e-12)
        min_threshold, max_threshold = (0.0, 1.0) if as_published else (MIN_THRESHOLD, MAX_THRESHOLD)
        max_stimulus = float(planes.max())
        self.has_seeds = max_stimulus > min_threshold
        self.bounds = SearchBounds(
            np.array([min_threshold, 0]),
            np.array([np.clip(max_stimulus, min_threshold, max_threshold), MAX_LINKING]),
        )

    def __call__(self, point: np.ndarray) -> float:
        fired = PCNN(*point).fire_padded(self._padded_stimulus)[1:-1].reshape(len(self._terms), -1)
        fired_sums = np.einsum(
            "ptn,pn->pt", self._terms, fired.take(self._valid_indices, axis=1).astype(float)
        )
        return self._compute_divergence(fired_sums) / self._baseline_divergence

    def minimise(
        self, optimiser: Optimiser, rng: np.random.Generator, feedback: Feedback = SILENT
    ) -> Optimum:
        """Return the optimum that `optimiser` finds.

        If the windows have no seed, return `DEFAULT_OPTIMUM`, as the rest of the scene may still have one.
        """
        if not self.has_seeds:
            return DEFAULT_OPTIMUM

        def compute_cost(point: np.ndarray) -> float:
            feedback.check_cancelled()
            return self(point)

        return optimiser.minimise(compute_cost, self.bounds, rng)

    def _compute_divergence(self, fired_sums: np.ndarray) -> float:
        """Compute D as sum p ln p - q sum ln p, because sum (p - q) ln q is 0 within a class."""
        counts, p_sums, log_p_sums = np.concatenate([fired_sums, self._term_sums - fired_sums]).T
        return self._p_log_p_sum - float((p_sums / np.maximum(counts, 1) * log_p_sums).sum())


def select_tuning_windows(strength: np.ndarray, threshold: float) -> list[PlaneSlices]:
    """Select the 12 windows of the plane `strength` with the most cells in their minority class at `threshold`.

    A random sample of windows would miss a rare slick.
    """
    windows = list(iter_block_slices(strength.shape, _WINDOW_SIZE))
    row_starts, column_starts = (np.arange(0, size, _WINDOW_SIZE) for size in strength.shape)
    row_counts = np.add.reduceat(strength > threshold, row_starts, dtype=np.uint8)
    above_counts = np.add.reduceat(row_counts, column_starts, 1, dtype=int).ravel()
    heights = np.diff(row_starts, append=strength.shape[0])
    widths = np.diff(column_starts, append=strength.shape[1])
    minority_counts = np.minimum(above_counts, np.outer(heights, widths).ravel() - above_counts)
    return [windows[index] for index in np.argsort(-minority_counts, kind="stable")[:_WINDOW_COUNT]]
