"""The translation between two images, by phase correlation of their edge maps."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

MIN_VALID_FRACTION = 0.6  # of a patch's pixels
MIN_CORRELATION = 0.2  # of the aligned edge maps
MIN_CORRELATION_GAIN = 0.05  # from the unaligned to the aligned edge maps
NOISE_CORRELATION_FACTOR = 12  # unrelated patches correlate by less than this / sqrt(pixel_count)
MIN_EIGENVALUE_RATIO = 0.25  # of the structure tensor; below it, the edges run in one direction
STATIC_CELL_SIZE = 32  # pixels
MIN_STATIC_CORRELATION = 0.55  # of the unshifted edge maps in one cell
SHIFT_TOLERANCE = 0.5  # pixels, within which the shifts of two patches agree


def estimate_patch_shift(reference: np.ndarray, moving: np.ndarray) -> np.ndarray | None:
    """Estimate the translation that registers `moving` to `reference`.

    Parameters
    ----------
    reference, moving : (height, width) arrays
        Patches at the same location, with NaN for missing values.

    Returns
    -------
    (2,) array or None
        The shift in rows and columns, to a tenth of a pixel. None if the patches are too small, too
        incomplete or too dissimilar, or if only some of their content has moved.
    """
    from scipy import ndimage
    from skimage.registration import phase_cross_correlation

    valid = np.isfinite(reference + moving)
    if valid.mean() < MIN_VALID_FRACTION or min(valid.shape) < 32:
        return None
    interior = ndimage.binary_erosion(valid, iterations=3)
    taper = np.outer(*(np.hanning(length) ** 0.5 for length in valid.shape))
    reference_edges, moving_edges = (
        _compute_edge_map(np.where(valid, patch, 0), interior) * taper for patch in (reference, moving)
    )
    if not (reference_edges.any() and moving_edges.any()):
        return None
    shift = phase_cross_correlation(reference_edges, moving_edges, upsample_factor=10, normalization=None)[0]
    aligned_edges = ndimage.shift(moving_edges, shift, order=1)
    correlation = _compute_correlation(reference_edges, aligned_edges)
    min_correlation = max(MIN_CORRELATION, NOISE_CORRELATION_FACTOR / np.sqrt(interior.sum()))
    if not correlation >= min_correlation or np.abs(shift).max() > min(valid.shape) / 6:
        return None
    if correlation < _compute_correlation(reference_edges, moving_edges) + MIN_CORRELATION_GAIN:
        return np.zeros(2)
    return shift if _is_rigid_shift(reference_edges, moving_edges, aligned_edges) else None


def estimate_consensus_shift(patches: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray | None:
    """Return the shift in rows and columns on which most (reference, moving) patches agree, or None.

    Dunes and shorelines also move, but not all in one direction.
    """
    estimates = []
    for pair in patches:
        estimates.append(estimate_patch_shift(*pair))
        # Most scenes are already registered, so stop at the second zero shift.
        if sum(shift is not None and not shift.any() for shift in estimates) == 2:
            return np.zeros(2)
    shifts = np.array([shift for shift in estimates if shift is not None])
    if not len(shifts) or len(shifts) < min(2, len(estimates)):
        return None
    median = np.median(shifts, axis=0)
    return median if (np.abs(shifts - median).max(axis=1) <= SHIFT_TOLERANCE).mean() > 0.6 else None


def has_static_features(reference: np.ndarray, moving: np.ndarray, shift: np.ndarray) -> bool:
    """Return whether some part of two patches is already aligned, and would be misaligned by `shift`.

    A scene that is misregistered has no such part, so the shift is then a movement of the surface, as of dunes
    beside a road. The patches are as for `estimate_patch_shift`.
    """
    from scipy import ndimage

    valid = np.isfinite(reference + moving)
    interior = ndimage.binary_erosion(valid, iterations=3)
    edges, moving_edges = (
        _compute_edge_map(np.where(valid, patch, 0), interior) for patch in (reference, moving)
    )

    def compute_cell_means(image: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(image, STATIC_CELL_SIZE, mode="constant")

    unshifted, shifted = (
        compute_cell_means(edges * other)
        / np.sqrt((compute_cell_means(edges**2) * compute_cell_means(other**2)).clip(1e-30))
        for other in (moving_edges, ndimage.shift(moving_edges, shift, order=1))
    )
    is_valid_cell = compute_cell_means(interior * 1.0) > 0.8
    if not is_valid_cell.any():
        return False
    unshifted, shifted = unshifted[is_valid_cell], shifted[is_valid_cell]
    # A stable surface keeps its shape, so it matches better than nearly all that the shift aligns.
    min_correlation = max(MIN_STATIC_CORRELATION, np.percentile(shifted, 95))
    return bool(((unshifted > min_correlation) & (shifted < unshifted / 2)).any())


def _is_rigid_shift(reference: np.ndarray, moving: np.ndarray, aligned: np.ndarray) -> bool:
    """Distinguish a shift from an advancing front, whose edge has one direction and covers few 3 × 3 cells."""
    gradients = np.array(np.gradient(reference)).reshape(2, -1)
    min_eigenvalue, max_eigenvalue = np.linalg.eigvalsh(gradients @ gradients.T)
    cells = (
        [cell for strip in np.array_split(image, 3) for cell in np.array_split(strip, 3, axis=1)]
        for image in (reference, moving, aligned)
    )
    improvements = [
        _compute_correlation(reference_cell, aligned_cell)
        >= max(MIN_CORRELATION, _compute_correlation(reference_cell, moving_cell) + MIN_CORRELATION_GAIN)
        for reference_cell, moving_cell, aligned_cell in zip(*cells)
    ]
    is_improved = np.reshape(improvements, (3, 3))
    is_widespread = is_improved.sum() >= 5 and is_improved.any(axis=0).all() and is_improved.any(axis=1).all()
    return bool(is_widespread and min_eigenvalue > MIN_EIGENVALUE_RATIO * max_eigenvalue)


def _compute_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Compute the normalised cross-correlation at zero lag."""
    return float((first * second).sum() / max(np.sqrt((first**2).sum() * (second**2).sum()), 1e-30))


def _compute_edge_map(patch: np.ndarray, interior: np.ndarray) -> np.ndarray:
    """Compute the high-pass gradient magnitude, which survives a seasonal reversal of contrast."""
    from scipy import ndimage

    magnitude = ndimage.gaussian_gradient_magnitude(patch.astype(float), 0.7)
    if not interior.any():
        return np.zeros_like(magnitude)
    magnitude = np.minimum(magnitude, np.percentile(magnitude[interior], 98))
    local_weight = ndimage.gaussian_filter(interior * 1.0, 4).clip(1e-6)
    local_mean = ndimage.gaussian_filter(magnitude * interior, 4) / local_weight
    return np.where(interior, magnitude - local_mean, 0)
