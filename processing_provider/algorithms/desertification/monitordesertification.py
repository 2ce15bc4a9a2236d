"""The algorithm terrasift:monitordesertification."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import MONITOR_DESERTIFICATION
from ...algorithm import Algorithm


class MonitorDesertificationAlgorithm(Algorithm):
    """The toolbox entry "Monitor desertification"."""

    specification = MONITOR_DESERTIFICATION
    keywords = ("GA-PSO-BP", "change detection", "time series")

    def displayName(self) -> str:
        return tr("Monitor desertification")

    def shortHelpString(self) -> str:
        return tr(
            "Use this for two or more dates of one area: it maps each date, compares each pair over their "
            "common valid area, and writes the maps, the tables and a report with the trend.\n"
            "With training samples, one GA-PSO-BP network classifies all dates jointly, and each area gets an "
            "interval. Choose one class field for sites that did not change, or one for each date. Without "
            "samples, it fits shared clusters or grades vegetation cover, and gives desert areas only if you "
            "name the classes that count as desert.\n"
            "Several scenes of a year, from files, downloaded products or Find scenes, become one "
            "cloud-free composite of its season."
        )
