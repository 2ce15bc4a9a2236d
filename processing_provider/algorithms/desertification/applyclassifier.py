"""The algorithm terrasift:applyclassifier."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import APPLY_CLASSIFIER
from ...algorithm import Algorithm


class ApplyClassifierAlgorithm(Algorithm):
    """The toolbox entry "Apply a saved classifier"."""

    specification = APPLY_CLASSIFIER
    keywords = ("GA-PSO-BP", "neural network", "supervised classification")

    def displayName(self) -> str:
        return tr("Apply a saved classifier")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to map another scene with a model from Classify from samples. It rejects a scene "
            "whose bands or value ranges do not match the model.\n"
            "Tick Normalise for the same area in other units or under other illumination. Do not tick it "
            "for a different landscape, whose statistics would be forced to match the training scene's."
        )
