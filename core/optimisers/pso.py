"""Particle swarm optimisation (Kennedy and Eberhart 1995), with a linearly decreasing inertia weight."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

ACCELERATION = 2.0
MAX_SPEED = 0.1  # per iteration, as a fraction of the span of the bounds


class Swarm:
    """The positions, velocities, costs and personal bests of `size` particles, initialised at random."""

    def __init__(
        self, tracker: CostTracker, bounds: SearchBounds, rng: np.random.Generator, size: int
    ) -> None:
        self.tracker, self.bounds, self.rng = tracker, bounds, rng
        self.velocity_bounds = SearchBounds(-MAX_SPEED * bounds.span, MAX_SPEED * bounds.span)
        self.positions = bounds.sample_uniform(rng, size)
        self.velocities = self.velocity_bounds.sample_uniform(rng, size)
        self.costs = tracker.evaluate_all(self.positions)
        self.personal_best, self.personal_best_costs = self.positions.copy(), self.costs.copy()

    def move_particles(self, inertia: float) -> None:
        """Accelerate each particle towards its personal best and the global best, move it, and evaluate it."""
        cognitive_weights, social_weights = ACCELERATION * self.rng.random((2, *self.positions.shape))
        self.velocities = self.velocity_bounds.clip(
            inertia * self.velocities
            + cognitive_weights * (self.personal_best - self.positions)
            + social_weights * (self.tracker.best_point - self.positions)
        )
        self.positions = self.bounds.clip(self.positions + self.velocities)
        self.update_costs(np.arange(len(self.positions)))

    def update_costs(self, indices: np.ndarray) -> None:
        """Evaluate the particles at `indices`, and update their personal bests."""
        self.costs[indices] = self.tracker.evaluate_all(self.positions[indices])
        is_improved = self.costs < self.personal_best_costs
        self.personal_best[is_improved] = self.positions[is_improved]
        self.personal_best_costs[is_improved] = self.costs[is_improved]


@dataclass(frozen=True)
class PSO:
    """Particle swarm optimisation with a global-best topology."""

    population: int = 30
    iterations: int = 30
    initial_inertia: float = 0.95
    final_inertia: float = 0.4

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        swarm = Swarm(CostTracker(cost), bounds, rng, self.population)
        for inertia in np.linspace(self.initial_inertia, self.final_inertia, self.iterations):
            swarm.move_particles(inertia)
        return swarm.tracker.get_optimum()
