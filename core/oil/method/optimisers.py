"""The optimisers that can tune the PCNN, each with the same budget of cost evaluations."""

from __future__ import annotations

from ...optimisers.bat import BA
from ...optimisers.fpa import FPA
from ...optimisers.hsoa import HSOA, PublishedHSOA
from ...optimisers.interface import Optimiser
from ...optimisers.pso import PSO
from ...optimisers.soa import SOA
from ...optimisers.teo import TEO
from ...optimisers.woa import WOA

POPULATION_SIZE, ITERATION_COUNT = 12, 20
OPTIMISERS: dict[str, Optimiser] = {
    optimiser_class.__name__: optimiser_class(POPULATION_SIZE, ITERATION_COUNT)
    for optimiser_class in (HSOA, SOA, TEO, WOA, FPA, PSO, BA)
}
PUBLISHED_HSOA = PublishedHSOA(POPULATION_SIZE, ITERATION_COUNT)
