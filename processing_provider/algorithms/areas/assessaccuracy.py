"""The algorithm terrasift:assessaccuracy."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.accuracy import ASSESS_ACCURACY
from ...algorithm import Algorithm


class AssessAccuracyAlgorithm(Algorithm):
    """The toolbox entry "Assess accuracy"."""

    specification = ASSESS_ACCURACY
    keywords = ("confusion matrix", "error matrix", "validation", "area estimation")

    def displayName(self) -> str:
        return tr("Assess accuracy")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to estimate a map's accuracy and the uncertainty of its areas. From labelled random "
            "points it gives the confusion matrix, and error-adjusted areas with 95 % confidence intervals "
            "(Olofsson et al. 2014). Do not use the training samples."
        )
