"""The interface, inputs and result that all optimisers have in common."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Callable, Protocol

import numpy as np

CostFunction = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class SearchBounds:
    """Box constraints: the `lower` and `upper` bound of each coordinate."""

    lower: np.ndarray
    upper: np.ndarray

    @property
    def span(self) -> np.ndarray:
        """The width of the box in each coordinate."""
        return self.upper - self.lower

    def sample_uniform(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draw `count` uniformly distributed points, as the rows of an array."""
        return self.lower + self.span * rng.random((count, len(self.lower)))

    def clip(self, points: np.ndarray) -> np.ndarray:
        """Return the points with each coordinate clipped to its bounds."""
        return np.clip(points, self.lower, self.upper)


@dataclass(frozen=True)
class Optimum:
    """The best `point` of a search and its `cost`. `history` is the running minimum after each evaluation."""

    point: np.ndarray
    cost: float
    history: np.ndarray


class Optimiser(Protocol):
    """A frozen dataclass of settings, which include the `population` size and the number of `iterations`."""

    def minimise(self, cost: CostFunction, bounds: SearchBounds, rng: np.random.Generator) -> Optimum:
        """Return the point of lowest cost that the search finds within `bounds`.

        Parameters
        ----------
        cost : callable
            Maps a point, shaped (dimension_count,), to the value to minimise.
        bounds : SearchBounds
            The box that contains every evaluated point.
        rng : numpy.random.Generator
            The only source of randomness, so that a seed determines the result.
        """


class CostTracker:
    """Evaluates a cost function, and records the best point and the history of the minimum."""

    def __init__(self, cost: CostFunction) -> None:
        self._cost = cost
        self._history: list[float] = []
        self.best_point = np.empty(0)
        self.best_cost = np.inf

    def evaluate(self, point: np.ndarray) -> float:
        """Return the cost of one point."""
        cost = float(self._cost(point))
        if cost < self.best_cost or not self._history:
            self.best_point, self.best_cost = point.copy(), cost
        self._history.append(self.best_cost)
        return cost

    def evaluate_all(self, points: np.ndarray) -> np.ndarray:
        """Return the cost of each row of `points`."""
        return np.array([self.evaluate(point) for point in points])

    def get_optimum(self) -> Optimum:
        """Return the best point evaluated so far."""
        return Optimum(self.best_point, self.best_cost, np.array(self._history))
