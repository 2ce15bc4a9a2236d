"""The algorithm terrasift:findscenes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....core.base.errors import TerraSiftError
from ....core.i18n import tr
from ....core.specifications.timeseries import FIND_SCENES
from ...algorithm import CORE_MODULES, Algorithm, VariantMap
from ...styling import Style, apply_outline_style

if TYPE_CHECKING:
    from ....core.base.feedback import Feedback
    from ....core.requests.messages import CoreSession
    from ...parameter_values import ParameterValues


class FindScenesAlgorithm(Algorithm):
    """The toolbox entry "Find scenes"."""

    specification = FIND_SCENES
    required_modules = (*CORE_MODULES, "pystac_client")
    keywords = ("STAC", "Sentinel-2", "Landsat")

    def displayName(self) -> str:
        return tr("Find scenes")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to get imagery without downloading it. It searches a STAC catalogue for an area of "
            "interest and a date range, and gives the scenes' footprints, with their date and cloud cover.\n"
            "Inspect the layer, filter it if necessary, and pass it to a composite, a trend or monitoring "
            "as SCENES. They then fetch only the pixels that they need."
        )

    def execute(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> VariantMap:
        """Reject a shapefile as OUTPUT, and run the workflow."""
        destination = str(values.get_raw("OUTPUT"))
        if destination.lower().endswith(".shp"):
            raise TerraSiftError(
                tr(
                    'OUTPUT="{path}" is a shapefile, which truncates the scenes\' URLs; expected .gpkg.',
                    path=destination,
                )
            )
        return super().execute(values, session, feedback)

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"OUTPUT": apply_outline_style}
