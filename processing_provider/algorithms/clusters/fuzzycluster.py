"""The algorithm terrasift:fuzzycluster."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.clustering import FUZZY_CLUSTER
from ...algorithm import Algorithm


class FuzzyClusterAlgorithm(Algorithm):
    """The toolbox entry "Cluster land (fuzzy)"."""

    specification = FUZZY_CLUSTER
    keywords = ("PFC", "picture fuzzy clustering", "FCM", "unsupervised classification")

    def displayName(self) -> str:
        return tr("Cluster land (fuzzy)")

    def shortHelpString(self) -> str:
        return tr(
            "Use this for a land cover map when you have no training samples. It clusters similar pixels by "
            "picture fuzzy clustering (PFC), selects the number of clusters, and can map the uncertainty. "
            "Clusters are numbered from the darkest, and are not named.\n"
            "A smoothing of 2 gives a less noisy map that usually agrees better with reference data, but "
            "loses thin features."
        )
