"""The hybrid seagull optimisation algorithm (HSOA): SOA whose attraction term is damped by TEO's cooling."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds
from .soa import SOA, draw_migration_coefficients, draw_spiral_factors
from .teo import compute_cooling_factors, resample_coordinate


@dataclass(frozen=True)
class PublishedHSOA(SOA):
    """HSOA as published. Its steps grow with the distance from the origin, so it converges only there."""

    def compute_damping(self, costs: np.ndarray, progress: float) -> np.ndarray:
        """Return the cooling factor of each agent, shaped (population, 1)."""
        return compute_cooling_factors(costs, progress)


@dataclass(frozen=True)
class HSOA:
    """HSOA without the bias towards the origin.

    Steps are relative to the best point, each coordinate has an independent spiral, and an agent rejects a move
    that increases its cost.
    """

    population: int = 12
    iterations: int = 20

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        costs = tracker.evaluate_all(positions)
        for progress in np.arange(self.iterations) / self.iterations:
            avoidance, attraction = draw_migration_coefficients(progress, rng, self.population)
            step_sizes = np.abs(avoidance - attraction * compute_cooling_factors(costs, progress))
            for index, step in enumerate(step_sizes * draw_spiral_factors(rng, positions.shape)):
                trial = tracker.best_point + np.abs(positions[index] - tracker.best_point) * step
                trial = resample_coordinate(bounds.clip(trial), bounds, rng)
                if (trial_cost := tracker.evaluate(trial)) <= costs[index]:
                    positions[index], costs[index] = trial, trial_cost
        return tracker.get_optimum()
