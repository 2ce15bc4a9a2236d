"""The algorithm terrasift:detectchange."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import DETECT_CHANGE
from ...algorithm import Algorithm


class DetectChangeAlgorithm(Algorithm):
    """The toolbox entry "Detect change"."""

    specification = DETECT_CHANGE
    keywords = ("post-classification comparison", "transition matrix")

    def displayName(self) -> str:
        return tr("Detect change")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to compare two class maps. Desert gain is red and desert loss blue; without desert "
            "classes, it shows where the class changed.\n"
            "Classes are matched by name when both maps have names, otherwise by value. The maps may be on "
            "different grids. Only pixels that are valid in both are counted."
        )
