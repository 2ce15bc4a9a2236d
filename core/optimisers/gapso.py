"""GA-PSO: particle swarm optimisation with genetic operators."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .ga import apply_crossover, mutate_genes, select_by_roulette
from .interface import CostFunction, CostTracker, Optimum, SearchBounds
from .pso import Swarm


@dataclass(frozen=True)
class GAPSO:
    """PSO that ranks the particles after each step, crosses the second third and mutates the worst third."""

    population: int = 30
    iterations: int = 30

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        swarm = Swarm(CostTracker(cost), bounds, rng, self.population)
        for iteration in range(self.iterations):
            progress = iteration / self.iterations
            swarm.move_particles(inertia=0.9 - 0.5 * progress)
            _, intermediate, worst = np.array_split(np.argsort(swarm.costs, kind="stable"), 3)
            parents = intermediate[select_by_roulette(swarm.costs[intermediate], rng, replace=False)]
            apply_crossover(parents, rng, swarm.positions, swarm.velocities)
            swarm.positions[worst] = mutate_genes(swarm.positions[worst], bounds, progress, rng)
            swarm.velocities[worst] = mutate_genes(
                swarm.velocities[worst], swarm.velocity_bounds, progress, rng
            )
            swarm.update_costs(np.concatenate([intermediate, worst]))
        return swarm.tracker.get_optimum()
