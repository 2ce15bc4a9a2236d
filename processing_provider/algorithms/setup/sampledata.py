"""The algorithm terrasift:sampledata."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.setup import SAMPLE_DATA
from ...algorithm import Algorithm, VariantMap
from ...styling import Style, apply_outline_style, apply_sample_style


class SampleDataAlgorithm(Algorithm):
    """The toolbox entry "Make sample data"."""

    specification = SAMPLE_DATA
    keywords = ("demo", "tutorial")

    def displayName(self) -> str:
        return tr("Make sample data")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to try TerraSift. It writes small simulated scenes: a dryland on two dates, with "
            "training polygons and zones; 20 years of its NDVI and rainfall, with land cover; and oil in "
            "radar, on water and on the ground. None is a real place."
        )

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"TRAINING": apply_sample_style, "ZONES": apply_outline_style}
