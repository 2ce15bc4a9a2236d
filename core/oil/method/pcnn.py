"""The three-dimensional pulse-coupled neural network (3D-PCNN).

There is one neuron for each cell of each plane, with stimulus F in [0, 1]. At step n,

    L(n) = exp(-0.7) L(n-1) + sum(W Y(n-1))     over the 26 neighbours, or 8 in a single plane
    Y(n) = 1 if F (1 + beta L(n)) > E           and a neuron fires only once

so neurons with a strong stimulus fire at the first step, and their pulses capture weaker neighbours.
W is proportional to 1/distance, and sums to 1.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import product

import numpy as np

from ...numerics.jit import compile_kernel

STEP_COUNT = 24  # a pulse travels one cell per step, so this is also the halo that makes tiling exact
LINK_DECAY = 0.7


@dataclass(frozen=True)
class PCNN:
    """A 3D-PCNN with the threshold E and the linking strength beta."""

    threshold: float
    linking: float

    def fire(self, stimulus: np.ndarray) -> np.ndarray:
        """Return the mask of the neurons that fire at any step.

        `stimulus` is (planes, rows, columns), in [0, 1]. A neuron whose stimulus is 0 never fires.
        """
        return self.fire_padded(pad_stimulus(stimulus))[1:-1, 1:-1, 1:-1]

    def fire_padded(self, padded_stimulus: np.ndarray) -> np.ndarray:
        """Return the padded mask of the neurons that fire, for a result of `pad_stimulus`."""
        offsets, weights = _build_links(padded_stimulus.shape)
        firing_steps = _compute_firing_steps(
            stimulus=padded_stimulus.ravel(),
            offsets=offsets,
            weights=weights,
            decay=np.append(0, np.exp(-LINK_DECAY * np.arange(STEP_COUNT))),
            threshold=float(self.threshold),
            linking=float(self.linking),
        )
        return firing_steps.reshape(padded_stimulus.shape) > 0

    def segment(self, stimulus: np.ndarray) -> np.ndarray:
        """Return the (rows, columns) mask of the cells in which a majority of the planes fire."""
        return self.fire(stimulus).sum(axis=0, dtype=np.uint8) > len(stimulus) // 2


def pad_stimulus(stimulus: np.ndarray) -> np.ndarray:
    """Pad a stimulus with neurons that never fire, so that the kernel needs no bounds checks."""
    return np.pad(np.ascontiguousarray(stimulus, np.float32), 1)


@lru_cache(maxsize=8)
def _build_links(padded_shape: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Build the flat offset and the weight W of each neighbour."""
    plane_count, height, width = padded_shape
    steps = (-1, 0, 1)
    plane_steps = steps if plane_count > 3 else (0,)
    displacements = np.array([vector for vector in product(plane_steps, steps, steps) if any(vector)])
    weights = 1 / np.linalg.norm(displacements, axis=1)
    return displacements @ np.array([height * width, width, 1]), weights / weights.sum()


@compile_kernel
def _compute_firing_steps(
    stimulus: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    decay: np.ndarray,
    threshold: float,
    linking: float,
) -> np.ndarray:
    """Compute the step at which each neuron fires, or 0.

    L increases only next to a new pulse, so only those neurons are tested at the next step.
    """
    firing_steps = np.zeros(len(stimulus), np.uint8)
    queued_steps = np.zeros(len(stimulus), np.uint8)
    candidates = np.empty(len(stimulus), np.int32)
    pulses = np.empty(len(stimulus), np.int32)
    min_stimulus = threshold / (1 + linking)  # L never exceeds 1
    candidate_count = 0
    for neuron in range(len(stimulus)):
        if stimulus[neuron] > threshold:
            firing_steps[neuron] = 1
        elif stimulus[neuron] > min_stimulus:
            candidates[candidate_count] = neuron
            candidate_count += 1

    for step in range(2, len(decay)):
        pulse_count = 0
        for index in range(candidate_count):
            neuron, link = candidates[index], 0.0
            for neighbour_index in range(len(offsets)):
                neighbour_step = firing_steps[neuron + offsets[neighbour_index]]
                if neighbour_step:
                    # decay[0] is 0, so a pulse has no effect until the next step.
                    link += weights[neighbour_index] * decay[step - neighbour_step]
            if stimulus[neuron] * (1 + linking * link) > threshold:
                firing_steps[neuron] = step
                pulses[pulse_count] = neuron
                pulse_count += 1

        candidate_count = 0
        for index in range(pulse_count):
            for offset in offsets:
                neuron = pulses[index] + offset
                if (
                    not firing_steps[neuron]
                    and queued_steps[neuron] != step
                    and stimulus[neuron] > min_stimulus
                ):
                    queued_steps[neuron] = step
                    candidates[candidate_count] = neuron
                    candidate_count += 1
    return firing_steps
