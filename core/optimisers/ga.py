"""A real-coded genetic algorithm: roulette-wheel selection, arithmetic crossover and non-uniform mutation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .interface import CostFunction, CostTracker, Optimum, SearchBounds

CROSSOVER_PROBABILITY, MUTATION_PROBABILITY = 0.6, 0.06


def select_by_roulette(costs: np.ndarray, rng: np.random.Generator, replace: bool) -> np.ndarray:
    """Draw `len(costs)` indices, with or without replacement, with probabilities proportional to 1 / cost."""
    fitness = 1 / np.maximum(costs, 1e-12)
    return rng.choice(len(costs), len(costs), replace=replace, p=fitness / fitness.sum())


def apply_crossover(indices: np.ndarray, rng: np.random.Generator, *genomes: np.ndarray) -> None:
    """Apply arithmetic crossover in place to consecutive pairs of individuals.

    Parameters
    ----------
    indices : array of int
        The individuals, in the order in which they are paired.
    *genomes : (population, gene_count) array
        The arrays to modify. A pair is blended with the same weight in all of them.
    """
    for first, second in zip(indices[::2], indices[1::2]):
        if rng.random() < CROSSOVER_PROBABILITY:
            weight = rng.random()
            pair, swapped = [first, second], [second, first]
            for genes in genomes:
                genes[pair] = weight * genes[pair] + (1 - weight) * genes[swapped]


def mutate_genes(
    genes: np.ndarray, bounds: SearchBounds, progress: float, rng: np.random.Generator
) -> np.ndarray:
    """Return a copy of `genes` in which random genes are shifted towards a bound.

    `progress` is the completed fraction of the search. The shift decreases to 0 as it approaches 1.
    """
    selection_draws, direction_draws, fractions = rng.random((3, *genes.shape))
    targets = np.where(direction_draws < 0.5, bounds.upper, bounds.lower)
    is_mutated = selection_draws < MUTATION_PROBABILITY
    return genes + is_mutated * fractions * (1 - progress) ** 2 * (targets - genes)


@dataclass(frozen=True)
class GA:
    """A genetic algorithm with elitism: the best individual survives each generation."""

    population: int = 30
    iterations: int = 30

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`."""
        tracker = CostTracker(cost)
        genes = bounds.sample_uniform(rng, self.population)
        costs = tracker.evaluate_all(genes)
        for iteration in range(self.iterations):
            genes = genes[select_by_roulette(costs, rng, replace=True)]
            apply_crossover(np.arange(self.population), rng, genes)
            genes = mutate_genes(genes, bounds, iteration / self.iterations, rng)
            genes[0] = tracker.best_point
            costs = tracker.evaluate_all(genes)
        return tracker.get_optimum()
