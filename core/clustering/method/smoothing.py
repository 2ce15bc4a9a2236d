"""Spatial smoothing of fuzzy memberships."""

from __future__ import annotations

import numpy as np

from ...numerics.gaussian import convolve_gaussian


def smooth_memberships(memberships: np.ndarray, valid: np.ndarray, sigma: float) -> None:
    """Replace each membership, in place, by its Gaussian-weighted mean over the valid neighbours.

    Memberships are smoothed instead of bands, because a blurred shoreline would form a cluster of its own
    between water and sand.

    Parameters
    ----------
    memberships : (cluster_count, height, width) float32 array
    valid : (height, width) bool array
    sigma : float
        The standard deviation of the Gaussian, in pixels.
    """
    is_all_valid = valid.all()
    total = np.full(valid.shape, 1e-30, np.float32)
    for plane in memberships:
        plane[:] = convolve_gaussian(plane if is_all_valid else plane * valid, sigma)
        total += plane
    memberships /= total
