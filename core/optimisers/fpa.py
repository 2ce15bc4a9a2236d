"""The flower pollination algorithm (Yang 2012)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

LEVY_INDEX = 1.5


@dataclass(frozen=True)
class FPA:
    """The flower pollination algorithm. `global_probability` is that of a Lévy flight towards the best point."""

    population: int = 12
    iterations: int = 20
    global_probability: float = 0.5

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        costs = tracker.evaluate_all(positions)
        for index in np.tile(np.arange(self.population), self.iterations):
            if rng.random() < self.global_probability:
                step = _draw_levy_steps(rng, positions.shape[1]) * (tracker.best_point - positions[index])
            else:
                first, second = rng.choice(positions, 2, replace=False)
                step = rng.random() * (first - second)
            trial = bounds.clip(positions[index] + step)
            if (trial_cost := tracker.evaluate(trial)) < costs[index]:
                positions[index], costs[index] = trial, trial_cost
        return tracker.get_optimum()


def _draw_levy_steps(rng: np.random.Generator, size: int) -> np.ndarray:
    """Draw heavy-tailed steps with Mantegna's algorithm."""
    numerator = math.gamma(1 + LEVY_INDEX) * math.sin(math.pi * LEVY_INDEX / 2)
    denominator = math.gamma((1 + LEVY_INDEX) / 2) * LEVY_INDEX * 2 ** ((LEVY_INDEX - 1) / 2)
    sigma = (numerator / denominator) ** (1 / LEVY_INDEX)
    return rng.normal(0, sigma, size) / np.abs(rng.normal(size=size)) ** (1 / LEVY_INDEX)
