"""Thermal exchange optimisation (Kaveh and Dadras 2017)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

RESAMPLE_PROBABILITY = 0.1


def compute_cooling_factors(costs: np.ndarray, progress: float) -> np.ndarray:
    """Compute Newton's law of cooling, exp(-b t), for each agent; shaped (population, 1).

    b is the agent's cost divided by the highest cost, and t is `progress`, in [0, 1].
    """
    shifted_costs = costs - min(costs.min(), 0)  # the ratio requires non-negative costs
    return np.exp(-shifted_costs / max(shifted_costs.max(), 1e-300) * progress)[:, None]


def resample_coordinate(point: np.ndarray, bounds: SearchBounds, rng: np.random.Generator) -> np.ndarray:
    """Return `point`, or with RESAMPLE_PROBABILITY a copy with one coordinate redrawn uniformly."""
    if rng.random() >= RESAMPLE_PROBABILITY:
        return point
    is_resampled = np.arange(len(point)) == rng.integers(len(point))
    return np.where(is_resampled, bounds.sample_uniform(rng, 1)[0], point)


@dataclass(frozen=True)
class TEO:
    """Thermal exchange optimisation, with a thermal memory of one point."""

    population: int = 12
    iterations: int = 20

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = bounds.sample_uniform(rng, self.population)
        costs = tracker.evaluate_all(positions)
        for progress in np.arange(1, self.iterations + 1) / self.iterations:
            worst = costs.argmax()
            positions[worst], costs[worst] = tracker.best_point, tracker.best_cost  # the thermal memory
            order = np.argsort(costs, kind="stable")
            positions, costs = positions[order], costs[order]
            constant_terms, decaying_terms = rng.integers(2, size=(2, self.population, 1))
            perturbations = (constant_terms + decaying_terms * (1 - progress)) * rng.random(positions.shape)
            environment = (1 - perturbations) * np.roll(positions, self.population // 2, axis=0)
            cooled = environment + (positions - environment) * compute_cooling_factors(costs, progress)
            positions = bounds.clip(np.array([resample_coordinate(point, bounds, rng) for point in cooled]))
            costs = tracker.evaluate_all(positions)
        return tracker.get_optimum()
