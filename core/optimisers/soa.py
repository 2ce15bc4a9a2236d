"""The seagull optimisation algorithm (Dhiman and Kumar 2019), as published."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

SPIRAL_GROWTH = 0.001  # v in the paper; the spiral's other constant, u, is 1


def draw_migration_coefficients(
    progress: float, rng: np.random.Generator, count: int
) -> tuple[float, np.ndarray]:
    """Return the collision-avoidance coefficient A, and the attraction B = 2 A² rand of `count` agents.

    A decreases from 2 to 0 as `progress` goes from 0 to 1. B has the shape (count, 1).
    """
    avoidance = 2 * (1 - progress)
    return avoidance, 2 * avoidance**2 * rng.random((count, 1))


def draw_spiral_factors(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Return the factors r³ k sin(k) cos(k) of the attack phase, at random angles k."""
    angle = 2 * np.pi * rng.random(shape)
    return np.exp(3 * SPIRAL_GROWTH * angle) * angle * np.sin(angle) * np.cos(angle)


@dataclass(frozen=True)
class SOA:
    """The seagull optimisation algorithm."""

    population: int = 12
    iterations: int = 20

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        costs = tracker.evaluate_all(positions)
        for progress in np.arange(self.iterations) / self.iterations:
            avoidance, attraction = draw_migration_coefficients(progress, rng, self.population)
            attraction = attraction * self.compute_damping(costs, progress)
            distances = np.abs(avoidance * positions + attraction * (tracker.best_point - positions))
            positions = bounds.clip(
                tracker.best_point + distances * draw_spiral_factors(rng, (self.population, 1))
            )
            costs = tracker.evaluate_all(positions)
        return tracker.get_optimum()

    def compute_damping(self, costs: np.ndarray, progress: float) -> np.ndarray:
        """Return the multiplier of each agent's attraction to the best point, shaped (population, 1)."""
        return np.ones((len(costs), 1))
