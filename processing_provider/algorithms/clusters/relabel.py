"""The algorithm terrasift:relabel."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.clustering import RELABEL
from ...algorithm import Algorithm


class RelabelAlgorithm(Algorithm):
    """The toolbox entry "Name, merge and correct classes"."""

    specification = RELABEL
    keywords = ("reclassify", "recode")

    def displayName(self) -> str:
        return tr("Name, merge and correct classes")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to turn clusters into named classes, or to correct any class map. Classes that get "
            "the same name are merged.\n"
            "Type a list such as 1=water; 2,3=sand, or choose samples, and each class takes their majority "
            "label. A standard legend names the codes of a public land cover map. Corrections are polygons "
            "that override the map. Colours and desert classes are kept, and every change is recorded."
        )
