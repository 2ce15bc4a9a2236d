"""Simulated data for the clustering tests."""

import numpy as np

_RNG = np.random.default_rng(0)
POINTS = np.float32(_RNG.normal(0, 1, (3, 3001)) + _RNG.normal(0, 3, (3, 4))[:, _RNG.integers(4, size=3001)])
INITIAL_CENTRES = POINTS[:, :4].T + 0.1
MIXTURE_SIZES = [(3, 4), (4, 1), (5, 2), (6, 6), (7, 3), (8, 4)]  # class count and band count


def simulate_mixture(class_count, band_count):
    """Return the classes and imagery of a Gaussian mixture, in stripes.

    The classes differ in size, and their means are at least eight standard deviations apart.
    """
    rng = np.random.default_rng(class_count)
    centres = np.zeros((1, band_count))
    while len(centres) < class_count:
        candidate = rng.uniform(-6, 6, band_count) * class_count ** (1 / band_count)
        if np.linalg.norm(centres - candidate, axis=1).min() > 8:
            centres = np.vstack([centres, candidate])
    weights = np.geomspace(1, 12, class_count)
    truth = np.sort(rng.choice(class_count, 10_000, p=weights / weights.sum())).reshape(100, 100)
    return truth, (100 + centres.T[:, truth] + rng.standard_normal((band_count, 100, 100))).astype(np.float32)
