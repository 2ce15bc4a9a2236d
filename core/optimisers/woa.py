"""The whale optimisation algorithm (Mirjalili and Lewis 2016)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds


@dataclass(frozen=True)
class WOA:
    """The whale optimisation algorithm."""

    population: int = 12
    iterations: int = 20

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        tracker.evaluate_all(positions)
        for amplitude in np.linspace(2, 0, self.iterations, endpoint=False):
            unit_steps, spiral_phases = rng.uniform(-1, 1, (2, self.population, 1))
            prey_weights, branch_draws = rng.random((2, self.population, 1))
            random_agents = positions[rng.integers(self.population, size=self.population)]
            steps, best_point = amplitude * unit_steps, tracker.best_point
            prey = np.where(np.abs(steps) < 1, best_point, random_agents)
            encircling = prey - steps * np.abs(2 * prey_weights * prey - positions)
            spiral_radii = np.abs(best_point - positions) * np.exp(spiral_phases)
            spiralling = best_point + spiral_radii * np.cos(2 * np.pi * spiral_phases)
            positions = bounds.clip(np.where(branch_draws < 0.5, encircling, spiralling))
            tracker.evaluate_all(positions)
        return tracker.get_optimum()
