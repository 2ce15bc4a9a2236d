"""The algorithm terrasift:desertindices."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import DESERT_INDICES
from ...algorithm import Algorithm


class DesertIndicesAlgorithm(Algorithm):
    """The toolbox entry "Desertification indices and cover grades"."""

    specification = DESERT_INDICES
    keywords = ("NDVI", "MSAVI", "albedo", "DDI", "fractional vegetation cover")

    def displayName(self) -> str:
        return tr("Desertification indices and cover grades")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to grade vegetation cover without samples. It gives NDVI, MSAVI, albedo, the topsoil "
            "grain size index, vegetation cover and the desertification difference index, and five grades "
            "by fixed thresholds of cover, with water as a separate class. Bare soil is not necessarily "
            "desertified, so no grade counts as desert unless you name it.\n"
            "It needs reflectance: start from Prepare scene, or set the scale and the offset."
        )
