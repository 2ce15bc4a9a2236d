"""The bat algorithm (Yang 2010), with constant loudness and pulse rate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

MAX_FREQUENCY = 2.0
LOCAL_STEP = 0.01  # as a fraction of the span of the bounds


@dataclass(frozen=True)
class BA:
    """The bat algorithm.

    Attributes
    ----------
    loudness : float
        The probability that an improvement is accepted.
    pulse_rate : float
        The probability that a bat follows its velocity, as opposed to sampling near the best point.
    """

    population: int = 12
    iterations: int = 20
    loudness: float = 0.5
    pulse_rate: float = 0.5

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        costs, velocities = tracker.evaluate_all(positions), np.zeros_like(positions)
        for index in np.tile(np.arange(self.population), self.iterations):
            velocities[index] += MAX_FREQUENCY * rng.random() * (positions[index] - tracker.best_point)
            trial = positions[index] + velocities[index]
            if rng.random() > self.pulse_rate:
                trial = tracker.best_point + LOCAL_STEP * bounds.span * rng.normal(size=len(trial))
            trial = bounds.clip(trial)
            if (trial_cost := tracker.evaluate(trial)) < costs[index] and rng.random() < self.loudness:
                positions[index], costs[index] = trial, trial_cost
        return tracker.get_optimum()
