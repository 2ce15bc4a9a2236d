"""Genetic clustering. A chromosome is a variable-length list of centres, so the cluster count evolves too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...base.feedback import Feedback
from .cluster_count import Partition
from .fuzzy_c_means import KMEANS_FUZZINESS, fit_centres
from .initialisation import add_centres

POPULATION_SIZE = 20
GENERATION_COUNT = 20
ELITE_PARENT_RATE = 0.4  # the probability that a parent is the best individual, without a tournament
CROSSOVER_RATE = 0.8
MUTATION_RATE = 0.5
KMEANS_ITERATIONS = 3  # local refinement of each individual before it is scored


@dataclass(frozen=True)
class EvolutionResult:
    """The best partition of each generation (`history`), and the best for each cluster count."""

    history: list[Partition]
    best_by_count: list[Partition]


def optimise_partition(
    points: np.ndarray, min_count: int, max_count: int, rng: np.random.Generator, feedback: Feedback
) -> EvolutionResult:
    """Search for the partition with the best validity indices.

    Parameters
    ----------
    points : (axis_count, point_count) float32 array
    min_count, max_count : int
        The inclusive range of the number of clusters.
    rng : numpy.random.Generator
    feedback : Feedback
        Receives progress, and can cancel the search.
    """
    best_by_count: dict[int, Partition] = {}

    def get_fitness(partition: Partition) -> tuple[bool, tuple[int, float]]:
        return len(partition.centres) >= min_count, partition.rank

    def evaluate_centres(centres: np.ndarray) -> Partition:
        feedback.check_cancelled()
        centres = add_centres(min_count, centres[:max_count], points, rng)
        fit = fit_centres(points, centres, KMEANS_FUZZINESS, KMEANS_ITERATIONS)
        partition = Partition.from_centres(points, fit.centres)
        count = len(partition.centres)
        best_by_count[count] = max(best_by_count.get(count, partition), partition, key=get_fitness)
        return partition

    initial_counts = np.linspace(min_count, max_count, POPULATION_SIZE).round().astype(int)
    population = [evaluate_centres(add_centres(count, np.empty(0), points, rng)) for count in initial_counts]
    history = []
    for generation in range(GENERATION_COUNT):
        feedback.set_progress(generation / GENERATION_COUNT)
        population.sort(key=get_fitness, reverse=True)
        children = [_create_child(population, points, rng) for _ in population[1:]]
        elite = max(population[0], evaluate_centres(population[0].centres), key=get_fitness)
        population = [elite, *map(evaluate_centres, children)]
        history.append(max(population, key=get_fitness))
    return EvolutionResult(history, [best_by_count[count] for count in sorted(best_by_count)])


def _select_parent(population: list[Partition], rng: np.random.Generator) -> np.ndarray:
    """Select the elite or the winner of a binary tournament, from a population sorted best first."""
    index = 0 if rng.random() < ELITE_PARENT_RATE else rng.integers(len(population), size=2).min()
    return population[index].centres


def _create_child(population: list[Partition], points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Create a child's centres by selection, crossover and mutation."""
    first_parent = _select_parent(population, rng)
    second_parent = _select_parent(population, rng)
    centres = first_parent
    if rng.random() < CROSSOVER_RATE:
        # Each parent contributes its centres on one side of a random hyperplane.
        normal = rng.standard_normal(len(points))
        offset = normal @ points[:, rng.integers(points.shape[1])]
        combined = np.vstack(
            [first_parent[first_parent @ normal < offset], second_parent[second_parent @ normal >= offset]]
        )
        centres = combined if len(combined) else first_parent
    if rng.random() < MUTATION_RATE:
        should_delete, should_add = ((True, False), (False, True), (True, True))[rng.integers(3)]
        if should_delete:
            centres = np.delete(centres, rng.integers(len(centres)), axis=0)
        if should_add:
            centres = add_centres(len(centres) + 1, centres, points, rng)
    return rng.permutation(centres)
