"""The algorithm terrasift:classareas."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.accuracy import CLASS_AREAS
from ...algorithm import Algorithm


class ClassAreasAlgorithm(Algorithm):
    """The toolbox entry "Class areas"."""

    specification = CLASS_AREAS
    keywords = ("zonal statistics", "ellipsoidal area")

    def displayName(self) -> str:
        return tr("Class areas")

    def shortHelpString(self) -> str:
        return tr(
            "Use this for the true area of each class of any class map, in total or by zone. Areas are "
            "measured on the ellipsoid, so they are correct in every CRS."
        )
