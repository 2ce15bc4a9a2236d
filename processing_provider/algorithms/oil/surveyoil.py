"""The algorithm terrasift:surveyoil."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.oil import SURVEY_OIL
from ...algorithm import CORE_MODULES, Algorithm, VariantMap
from ...oil import apply_verdict_style
from ...styling import Style, apply_outline_style


class SurveyOilAlgorithm(Algorithm):
    """The toolbox entry "Survey oil in a drone flight"."""

    specification = SURVEY_OIL
    required_modules = (*CORE_MODULES, "onnxruntime")
    keywords = ("PCNN-HSOA", "PCNN", "HSOA", "oil spill", "UAV")

    def displayName(self) -> str:
        return tr("Survey oil in a drone flight")

    def shortHelpString(self) -> str:
        return tr(
            "Detects oil in a directory of drone frames. Each frame is georeferenced from its EXIF and XMP "
            "tags, and a stain that several frames show is counted once. Oblique frames are listed, but get "
            "no area.\n"
            "Samples apply to every frame. Digitise them on the map, or on one of the images with its name "
            'in a field "frame".'
        )

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"FRAMES": apply_outline_style, "POLYGONS": apply_verdict_style}
