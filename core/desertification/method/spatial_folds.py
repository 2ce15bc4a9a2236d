"""Spatial cross-validation: folds hold out entire sites or blocks, with a buffer around them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

FOLD_COUNT = 3
BUFFER_PIXELS = 2  # samples this close to a test sample are not used for training
BLOCK_SIZE = 16  # pixels; points and small sites in one block are held out together
MAX_SMALL_SITE_PIXELS = 3


@dataclass(frozen=True)
class Fold:
    """Boolean masks of the training and test samples."""

    train: np.ndarray
    test: np.ndarray


def group_samples(sites: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return each sample's group id: its site, or its block if the site is small. A group is never split."""
    block_ids = rows.astype(np.int64) // BLOCK_SIZE << 32 | columns // BLOCK_SIZE
    return np.where(np.bincount(sites)[sites] > MAX_SMALL_SITE_PIXELS, -1 - sites, block_ids)


def make_spatial_folds(
    labels: np.ndarray, sites: np.ndarray, rows: np.ndarray, columns: np.ndarray, rng: np.random.Generator
) -> list[Fold]:
    """Split samples into at most FOLD_COUNT folds, stratified by class.

    A class is not tested in a fold that would leave it without training samples. A fold is omitted if it has
    no test sample, or fewer than two training classes.

    Parameters
    ----------
    labels, sites, rows, columns : (sample_count,) int arrays
        Each sample's class, site and pixel coordinates.
    rng : numpy.random.Generator
    """
    groups = group_samples(sites, rows, columns)
    fold_indices, assigned_group_count = np.zeros(len(labels), int), 0
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        group_indices = np.unique(groups[members], return_inverse=True)[1]
        if group_indices.max() == 0:  # the class has a single group, so split it along its longer axis
            coordinates = max(rows[members], columns[members], key=np.ptp)
            group_indices = (coordinates - coordinates.min()) * FOLD_COUNT // (np.ptp(coordinates) + 1)
        group_count = int(group_indices.max()) + 1
        fold_indices[members] = (assigned_group_count + rng.permutation(group_count))[
            group_indices
        ] % FOLD_COUNT
        assigned_group_count += group_count

    pixel_keys = rows.astype(np.int64) << 32 | columns
    folds = []
    for fold_index in range(FOLD_COUNT):
        test = fold_indices == fold_index
        untrained_labels = np.setdiff1d(labels, labels[~_dilate_mask(pixel_keys, test)])
        test &= ~np.isin(labels, untrained_labels)
        train = ~_dilate_mask(pixel_keys, test)
        test &= np.isin(labels, labels[train])
        if test.any() and len(np.unique(labels[train])) > 1:
            folds.append(Fold(train, test))
    return folds


def _dilate_mask(pixel_keys: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Dilate a mask of samples by BUFFER_PIXELS. A pixel's key is `row << 32 | column`."""
    selected_keys = np.append(np.sort(pixel_keys[mask]), np.iinfo(np.int64).max)
    dilated = np.zeros(len(pixel_keys), bool)
    for row_offset in range(-BUFFER_PIXELS, BUFFER_PIXELS + 1):
        keys = pixel_keys + (row_offset << 32)
        dilated |= selected_keys[np.searchsorted(selected_keys, keys - BUFFER_PIXELS)] <= keys + BUFFER_PIXELS
    return dilated
