"""The algorithm terrasift:samplepoints."""

from __future__ import annotations

from typing import ClassVar

from ....core.base.point_columns import REFERENCE
from ....core.i18n import tr
from ....core.specifications.accuracy import SAMPLE_POINTS
from ...algorithm import Algorithm, VariantMap
from ...blind_form import apply_blind_form
from ...styling import Style


class SamplePointsAlgorithm(Algorithm):
    """The toolbox entry "Draw points for an accuracy check"."""

    specification = SAMPLE_POINTS
    keywords = ("stratified random sampling", "validation")
    stored_styles: ClassVar[dict[str, Style]] = {"OUTPUT": apply_blind_form}
    user_fields: ClassVar[dict[str, str]] = {"OUTPUT": REFERENCE}

    def displayName(self) -> str:
        return tr("Draw points for an accuracy check")

    def shortHelpString(self) -> str:
        return tr(
            "Use this before you publish areas. It draws a stratified random sample of points, with enough "
            "in rare classes. Label them from higher-resolution imagery, with Raster > TerraSift > Label "
            "accuracy points or in the layer's attribute form, and then run Assess accuracy. The mapped "
            "class is hidden, so that it cannot bias the labels."
        )

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"OUTPUT": apply_blind_form}
