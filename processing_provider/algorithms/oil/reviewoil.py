"""The algorithm terrasift:reviewoil."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.oil import REVIEW_OIL
from ...algorithm import CORE_MODULES, Algorithm


class ReviewOilAlgorithm(Algorithm):
    """The toolbox entry "Report reviewed oil"."""

    specification = REVIEW_OIL
    required_modules = (*CORE_MODULES, "onnxruntime")
    keywords = ("oil spill", "accept", "reject")

    def displayName(self) -> str:
        return tr("Report reviewed oil")

    def shortHelpString(self) -> str:
        return tr(
            'Issues the totals and the report of oil patches again, after you have set their field "review" to '
            '"accepted" or "rejected". A patch with no review keeps its verdict. Areas are measured again, so you '
            "can also edit outlines."
        )
