"""The algorithm terrasift:classifydesertification."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import CLASSIFY_DESERTIFICATION
from ...algorithm import Algorithm


class ClassifyDesertificationAlgorithm(Algorithm):
    """The toolbox entry "Classify from samples"."""

    specification = CLASSIFY_DESERTIFICATION
    keywords = ("GA-PSO-BP", "neural network", "supervised classification")

    def displayName(self) -> str:
        return tr("Classify from samples")

    def shortHelpString(self) -> str:
        return tr(
            "Use this when you can digitise samples of each class. It trains a small neural network "
            "(GA-PSO-BP), classifies the scene, and measures its accuracy by cross-validation.\n"
            "Digitise five or more small polygons per class, distributed over the scene. Points work too, "
            "also from a table with lon and lat columns. Name the desert classes to get the desert area."
        )
