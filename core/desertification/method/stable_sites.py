"""Detection of training sites whose class changed between two dates."""

from __future__ import annotations

import numpy as np

MIN_DISTANCE = 0.5  # standard deviations
BASELINE_MULTIPLIER = 3.5
MIN_CHANGED_FRACTION = 0.25  # of a site's pixels


def find_changed_samples(
    distances: np.ndarray, is_other_class: np.ndarray, sites: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Find the samples and sites to exclude from a later date's training.

    A sample has changed if its spectral distance is large and it is now classified as another class. A large
    distance alone, such as a crop's in another season, is valid variation within the class. Distances are
    compared with a baseline: the lower quartile of the sites' mean distances.

    Parameters
    ----------
    distances : (sample_count,) array
        The spectral distance between the dates, in standard deviations.
    is_other_class : (sample_count,) bool array
        Whether the first date's classifier assigns the later values to a class other than the label.
    sites : (sample_count,) int array
        Each sample's site.

    Returns
    -------
    is_excluded : (sample_count,) bool array
    changed_sites : int array
        The sites that are excluded entirely.
    """
    unique_sites, site_indices = np.unique(sites, return_inverse=True)
    site_sizes = np.bincount(site_indices)
    baseline = np.quantile(np.bincount(site_indices, distances) / site_sizes, 0.25)
    is_changed = is_other_class & (distances > max(MIN_DISTANCE, BASELINE_MULTIPLIER * baseline))
    is_site_changed = np.bincount(site_indices, is_changed) / site_sizes >= MIN_CHANGED_FRACTION
    return is_changed | is_site_changed[site_indices], unique_sites[is_site_changed]
