"""The algorithm terrasift:landdegradation."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.timeseries import LAND_DEGRADATION
from ...algorithm import Algorithm


class LandDegradationAlgorithm(Algorithm):
    """The toolbox entry "Land degradation (SDG 15.3.1)"."""

    specification = LAND_DEGRADATION
    keywords = ("UNCCD", "land degradation neutrality")

    def displayName(self) -> str:
        return tr("Land degradation (SDG 15.3.1)")

    def shortHelpString(self) -> str:
        return tr(
            "Use this for a report to the UNCCD. It assesses productivity, land cover and soil carbon by "
            "the UNCCD's rules; land is degraded if any one of them is.\n"
            "It needs 16 years of NDVI or reflectance, as for Vegetation trend, and land cover at the start "
            "and the end of the period. The report has the tables that a country submits."
        )
