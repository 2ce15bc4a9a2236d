"""The algorithm terrasift:segmentoil."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....core.i18n import tr
from ....core.specifications.oil import SEGMENT_OIL
from ...algorithm import CORE_MODULES, Algorithm, VariantMap
from ...oil import apply_verdict_style, get_world_map_path
from ...styling import Style

if TYPE_CHECKING:
    from ...parameter_values import ParameterValues


class SegmentOilAlgorithm(Algorithm):
    """The toolbox entry "Map oil"."""

    specification = SEGMENT_OIL
    required_modules = (*CORE_MODULES, "onnxruntime")
    keywords = ("PCNN-HSOA", "PCNN", "HSOA", "oil spill", "SAR", "slick")

    def displayName(self) -> str:
        return tr("Map oil")

    def shortHelpString(self) -> str:
        return tr(
            "Maps oil stains on the ground, oil on water in optical images, and slicks in SAR, with their "
            "area, by PCNN-HSOA.\n"
            "For an optical image, digitise a few points, lines or polygons with a field that is 1 on oil "
            "and 0 elsewhere, and choose them as samples. Where the map is wrong, add a sample there and "
            "run again. Without samples, an optical image gives only a preliminary map.\n"
            "In SAR, low-wind areas and natural films look like oil, so each patch gets a score and a "
            "verdict. Look-alikes are among the patches, but not in the map. A Sentinel-1 GRD is read as it "
            "is downloaded."
        )

    def read_argument(self, parameter_id: str, values: ParameterValues) -> object:
        """Return a parameter's value. To mask land, core gets the path of this QGIS's coastline."""
        value = super().read_argument(parameter_id, values)
        return get_world_map_path() if parameter_id == "LAND" and value else value

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"POLYGONS": apply_verdict_style}
