"""A reference implementation of the PCNN, directly from its equations."""

import numpy as np
from scipy import ndimage
from terrasift.core.oil.method.pcnn import STEP_COUNT


def fire_reference_pcnn(stimulus, threshold, linking):
    """Return the mask of the neurons that fire at any step."""
    distances = np.linalg.norm(np.indices((3, 3, 3)) - 1, axis=0)
    distances = distances if len(stimulus) > 1 else distances[1:2]
    weights = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    link, pulses, fired = np.zeros(stimulus.shape), np.zeros(stimulus.shape), np.zeros(stimulus.shape, bool)
    for _ in range(STEP_COUNT):
        link = np.exp(-0.7) * link + ndimage.convolve(pulses, weights / weights.sum(), mode="constant")
        pulses = 1.0 * (~fired & (stimulus * (1 + linking * link) > threshold))
        fired |= pulses > 0
    return fired
