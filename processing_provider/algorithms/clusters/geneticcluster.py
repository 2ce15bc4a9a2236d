"""The algorithm terrasift:geneticcluster."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.clustering import GENETIC_CLUSTER
from ...algorithm import Algorithm


class GeneticClusterAlgorithm(Algorithm):
    """The toolbox entry "Cluster land (genetic)"."""

    specification = GENETIC_CLUSTER
    keywords = ("genetic algorithm", "unsupervised classification")

    def displayName(self) -> str:
        return tr("Cluster land (genetic)")

    def shortHelpString(self) -> str:
        return tr(
            "Use this when you know roughly how many land cover classes there are. A genetic algorithm "
            "evolves the cluster centres and their number together, within the range that you set."
        )
