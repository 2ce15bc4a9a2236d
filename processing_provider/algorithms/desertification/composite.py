"""The algorithm terrasift:composite."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.timeseries import COMPOSITE
from ...algorithm import Algorithm


class CompositeScenesAlgorithm(Algorithm):
    """The toolbox entry "Cloud-free composite"."""

    specification = COMPOSITE
    keywords = ("mosaic", "median", "maximum NDVI")

    def displayName(self) -> str:
        return tr("Cloud-free composite")

    def shortHelpString(self) -> str:
        return tr(
            "Use this when the area of interest spans several tiles, or no single date is cloud-free. It "
            "combines rasters, downloaded products or catalogue scenes, on any grids, into one cloud-free "
            "reflectance image.\n"
            "A median composite shows the typical state of the surface. A season's maximum-NDVI composite "
            "distinguishes fallow land from desert."
        )
