"""The krill herd algorithm (Gandomi and Alavi 2012), and two variants of its inertia weight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

INDUCED_SPEED, FORAGING_SPEED, DIFFUSION_SPEED = 0.01, 0.02, 0.005


@dataclass(frozen=True)
class KHA:
    """The krill herd algorithm. Costs must be positive.

    Set `ordered` if the coordinates of a point are interchangeable; they are then sorted in ascending order.
    """

    population: int = 30
    iterations: int = 100
    ordered: bool = False

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        positions = self._sort_coordinates(bounds.sample_uniform(rng, self.population))
        costs = tracker.evaluate_all(positions)
        induced = foraging = np.zeros_like(positions)
        for iteration in range(self.iterations):
            progress, best_point = iteration / self.iterations, tracker.best_point
            cost_range = max(costs.max() - tracker.best_cost, 1e-12)
            neighbour_effect = _compute_neighbour_effect(positions, costs)
            best_coefficient = 2 * (rng.random((len(positions), 1)) + progress)
            best_effect = best_coefficient * _compute_attraction(
                positions, costs, best_point, tracker.best_cost
            )
            food = np.average(positions, axis=0, weights=1 / costs)
            # Worse positions are rejected, so each krill is at its personal best, and that term is zero.
            food_effect = (
                2 * (1 - progress) * _compute_attraction(positions, costs, food, tracker.evaluate(food))
            )

            relative_offsets = (positions - best_point) / np.maximum(bounds.span, 1e-12)
            inertia = self._compute_inertia(progress, relative_offsets, rng)
            induced = INDUCED_SPEED * (neighbour_effect + best_effect) / cost_range + inertia * induced
            foraging = FORAGING_SPEED * food_effect / cost_range + inertia * foraging
            diffusion = DIFFUSION_SPEED * (1 - progress) * rng.uniform(-1, 1, positions.shape)
            displacement = 0.5 * bounds.span.sum() * (induced + foraging + diffusion)
            trials = positions + displacement + self._compute_jump(best_point - positions, rng)
            trials = self._sort_coordinates(bounds.clip(trials))
            trial_costs = tracker.evaluate_all(trials)
            positions = np.where((trial_costs <= costs)[:, None], trials, positions)
            costs = np.minimum(costs, trial_costs)
        return tracker.get_optimum()

    def _sort_coordinates(self, positions: np.ndarray) -> np.ndarray:
        return np.sort(positions, axis=1) if self.ordered else positions

    def _compute_inertia(
        self, progress: float, relative_offsets: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | float:
        """Compute the inertia weight. `relative_offsets` are from the best point, in spans of the bounds."""
        return 0.9 - 0.8 * progress

    def _compute_jump(self, offsets_to_best: np.ndarray, rng: np.random.Generator) -> np.ndarray | float:
        """Compute an additional displacement of each krill."""
        return 0.0


class DKHA(KHA):
    """KHA in which a krill's inertia decreases as it approaches the best point."""

    def _compute_inertia(
        self, progress: float, relative_offsets: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | float:
        distances = np.sqrt(np.square(relative_offsets).mean(axis=1, keepdims=True))
        return 0.1 + 0.8 * (1 - progress) * np.minimum(1, 4 * distances)


class IKHA(KHA):
    """KHA with a random, decaying inertia, and a random jump of each krill towards the best point."""

    def _compute_inertia(
        self, progress: float, relative_offsets: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray | float:
        return 0.1 + 0.8 * rng.random((len(relative_offsets), 1)) * (1 - progress) ** 2

    def _compute_jump(self, offsets_to_best: np.ndarray, rng: np.random.Generator) -> np.ndarray | float:
        return 0.3 * rng.random((len(offsets_to_best), 1)) * offsets_to_best


def _compute_neighbour_effect(positions: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Sum the attractions of the krill within each one's sensing distance, a fifth of its mean distance."""
    distances = np.linalg.norm(positions[None] - positions[:, None], axis=2)
    is_neighbour = distances < distances.mean(axis=1, keepdims=True) / 5
    attractions = _compute_attraction(positions[:, None], costs[:, None], positions, costs)
    return (is_neighbour[..., None] * attractions).sum(axis=1)


def _compute_attraction(
    positions: np.ndarray, costs: np.ndarray, target: np.ndarray, target_cost: np.ndarray | float
) -> np.ndarray:
    """Compute the unit vector towards the target, multiplied by the target's advantage in cost."""
    offset = target - positions
    return (costs - target_cost)[..., None] * offset / (np.linalg.norm(offset, axis=-1, keepdims=True) + 1e-9)
