"""The algorithm terrasift:vegetationtrend."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.timeseries import VEGETATION_TREND
from ...algorithm import Algorithm


class VegetationTrendAlgorithm(Algorithm):
    """The toolbox entry "Vegetation trend"."""

    specification = VEGETATION_TREND
    keywords = ("Mann-Kendall", "Sen's slope", "RESTREND", "NDVI")

    def displayName(self) -> str:
        return tr("Vegetation trend")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to distinguish desertification from a dry year. It tests the significance of each "
            "pixel's trend over eight years or more. With rainfall, it tests the residual trend that "
            "rainfall does not explain.\n"
            "It takes a vegetation index or reflectance: one file with a band for each date, a file for "
            "each date, downloaded products, or catalogue scenes."
        )
