"""Each pixel's most probable sequence of classes, under a hidden Markov model with spectral change as evidence.

Between two dates, a pixel is redrawn uniformly from all classes with its change probability p, and otherwise
keeps its class. So p = 0 forbids a change of class, and p = 1 classifies the two dates independently.
"""

from __future__ import annotations

import numpy as np

from ...numerics.jit import compile_kernel

PROBABILITY_FLOOR = 0.02  # divided among the classes; it limits the weight of one overconfident date
CHANGE_SCORE_MIDPOINT, CHANGE_SCORE_SLOPE = 1.5, 4


def compute_change_probabilities(scores: np.ndarray) -> np.ndarray:
    """Convert the scores of a `ChangeScorer` to float32 change probabilities, with a logistic function."""
    exponents = np.float32(CHANGE_SCORE_SLOPE) * (np.float32(CHANGE_SCORE_MIDPOINT) - scores)
    return 1 / (1 + np.exp(exponents.clip(-30, 30, out=exponents), out=exponents))


class ViterbiDecoder:
    """Decodes one date at a time, and stores only a byte for each date, class and pixel."""

    def __init__(self, class_count: int, pixel_count: int) -> None:
        self._likelihoods = np.ones((class_count, pixel_count), np.float32)
        self._backpointers: list[np.ndarray] = []

    def add_date(
        self, class_probabilities: np.ndarray, change_probabilities: np.ndarray, valid: np.ndarray
    ) -> None:
        """Extend the sequences by one date.

        Parameters
        ----------
        class_probabilities : (class_count, pixel_count) float32 array
        change_probabilities : (pixel_count,) float32 array
            The probability of change since each pixel's previous observation.
        valid : (pixel_count,) bool array
            The pixels that are observed on this date. The others keep their state.
        """
        backpointers = _update_likelihoods(
            self._likelihoods, class_probabilities, change_probabilities, valid
        )
        self._backpointers.append(backpointers)

    def decode_labels(self) -> np.ndarray:
        """Return the 0-based classes, as a (date_count, pixel_count) uint8 array."""
        labels = [_find_maxima(self._likelihoods)[1]]
        for backpointers in self._backpointers[:0:-1]:
            labels.append(_follow_backpointers(backpointers, labels[-1]))
        return np.array(labels[::-1])


@compile_kernel
def _find_maxima(likelihoods: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    maxima, labels = likelihoods[0].copy(), np.zeros(likelihoods.shape[1], np.uint8)
    for label in range(1, len(likelihoods)):
        row = likelihoods[label]
        for i in range(len(maxima)):
            labels[i] = np.uint8(label) if row[i] > maxima[i] else labels[i]
            maxima[i] = row[i] if row[i] > maxima[i] else maxima[i]
    return maxima, labels


@compile_kernel
def _update_likelihoods(
    likelihoods: np.ndarray,
    class_probabilities: np.ndarray,
    change_probabilities: np.ndarray,
    valid: np.ndarray,
) -> np.ndarray:
    """Update `likelihoods` in place, rescaled against underflow, and return each state's best predecessor."""
    maxima, best_labels = _find_maxima(likelihoods)
    uniform = np.float32(1 / len(likelihoods))
    floor = np.float32(PROBABILITY_FLOOR) * uniform
    backpointers = np.empty(likelihoods.shape, np.uint8)
    for label in range(len(likelihoods)):
        row, emissions, pointers = likelihoods[label], class_probabilities[label], backpointers[label]
        for i in range(len(row)):
            change = change_probabilities[i] if valid[i] else np.float32(0)
            switched = change * uniform
            retained = (np.float32(1) - change + switched) * row[i] / maxima[i]
            emission = emissions[i] + floor if valid[i] else np.float32(1)
            pointers[i] = best_labels[i] if switched > retained else np.uint8(label)
            row[i] = (switched if switched > retained else retained) * emission
    return backpointers


@compile_kernel
def _follow_backpointers(backpointers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    previous = np.empty(len(labels), np.uint8)
    for i in range(len(labels)):
        previous[i] = backpointers[labels[i], i]
    return previous
