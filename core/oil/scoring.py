"""Scoring of the patches that the PCNN segments, and suppression of specks and look-alikes."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..numerics.slices import iter_block_slices
from .method.lookalikes import MIN_WIDE_PATCH_CELLS, detect_bays, detect_sharp_edges
from .method.stimulus import Stimulus, to_probability
from .verdicts import MIN_POSSIBLE_SCORE
from .wind import BREEZE_SPEED, compute_low_wind_penalty, compute_max_scores

_SUPPRESSED_LOG_ODDS = -4.0  # too low for any linking strength to capture
_BAY_SCORE = 0.2
_MAX_EDGE_CELL_METRES = 100  # in larger cells, the edge of a low-wind area looks sharp too
_SHARP_EDGE_LOG_ODDS = 0.4  # a wide patch with a sharp edge is at least possible oil, for an analyst to check
_MIN_SAR_PATCH_CELLS, _MIN_OPTICAL_PATCH_CELLS = 20, 10
_BLOCK_SIZE = 2048


def score_patches(
    fired: np.ndarray, stimulus: Stimulus, *, bias: float, wind_speeds: np.ndarray, cell_metres: float
) -> np.ndarray:
    """Compute the score of each 8-connected patch, as a percentage on its cells.

    Parameters
    ----------
    fired : (rows, columns) bool array
        The PCNN's segmentation.
    stimulus : Stimulus
    bias : float
        The log odds that the sensitivity adds.
    wind_speeds : 2-D array
        In m/s, on any grid that covers the cells, with NaN where unknown.
    cell_metres : float
        The edge length of a cell, or 0 if it is unknown.

    Returns
    -------
    (rows, columns) uint8 array
        From 1 to 100 on a patch, and 0 on specks and on the background. An optical patch always has 100.
    """
    labels, label_count = ndimage.label(fired, np.ones((3, 3)))
    blocks = list(iter_block_slices(fired.shape, _BLOCK_SIZE))

    def sum_by_patch(field: np.ndarray) -> np.ndarray:
        """Sum a field, which may be coarser than the cells, over the cells of each patch."""
        sums = np.zeros(label_count + 1)
        for block in blocks:
            rows, columns = np.nonzero(fired[block])
            field_rows = (rows + block[0].start) * len(field) // len(fired)
            field_columns = (columns + block[1].start) * field.shape[1] // fired.shape[1]
            sums += np.bincount(
                labels[block][rows, columns], field[field_rows, field_columns], label_count + 1
            )
        return sums

    cell_counts, scores = sum_by_patch(np.ones((1, 1))), np.ones(label_count + 1)
    if stimulus.verdict_field is not None:
        log_odds, weights = stimulus.verdict_field
        perimeters = np.bincount(labels[fired & ~ndimage.binary_erosion(fired)], minlength=label_count + 1)
        widths = 2 * cell_counts / perimeters.clip(1) * cell_metres
        # Where the wind rules out a low-wind area, the penalty changes sign: a wide patch is then evidence of oil.
        windy_counts = sum_by_patch(np.nan_to_num(wind_speeds) > BREEZE_SPEED)
        penalties = compute_low_wind_penalty(widths) * (1 - 2 * windy_counts / cell_counts.clip(1))
        mean_log_odds = sum_by_patch(log_odds * weights) / sum_by_patch(weights).clip(1e-9)
        mean_log_odds -= penalties
        is_dismissed = (cell_counts >= MIN_WIDE_PATCH_CELLS) & (mean_log_odds < _SHARP_EDGE_LOG_ODDS)
        is_dismissed &= cell_metres <= _MAX_EDGE_CELL_METRES
        mean_log_odds[detect_sharp_edges(stimulus.image[0], labels, is_dismissed)] = _SHARP_EDGE_LOG_ODDS
        scores = to_probability(mean_log_odds + bias / 2)
        scores = np.minimum(scores, sum_by_patch(compute_max_scores(wind_speeds)) / cell_counts.clip(1))
        scores[detect_bays(stimulus.image[0], labels, scores >= MIN_POSSIBLE_SCORE)] = _BAY_SCORE
    is_large_enough = cell_counts >= (_MIN_SAR_PATCH_CELLS if stimulus.is_sar else _MIN_OPTICAL_PATCH_CELLS)
    percentages = (np.floor(100 * scores + 1e-6).clip(1) * is_large_enough).astype(np.uint8)
    cell_scores = np.zeros(fired.shape, np.uint8)
    for block in blocks:
        cell_scores[block] = percentages[labels[block]]
    return cell_scores


def suppress_rejected_patches(log_odds: np.ndarray, fired: np.ndarray, cell_scores: np.ndarray) -> None:
    """Lower `log_odds` in place on the `fired` cells whose score from `score_patches` is too low for oil."""
    for block in iter_block_slices(fired.shape, _BLOCK_SIZE):
        log_odds[block][fired[block] & (cell_scores[block] < 100 * MIN_POSSIBLE_SCORE)] = _SUPPRESSED_LOG_ODDS
