"""The algorithm terrasift:comparesegmentation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....core.i18n import tr
from ....core.specifications.accuracy import COMPARE_SEGMENTATION
from ...algorithm import Algorithm, VariantMap

if TYPE_CHECKING:
    from ....core.base.feedback import Feedback
    from ....core.requests.messages import CoreSession
    from ...parameter_values import ParameterValues


class CompareSegmentationAlgorithm(Algorithm):
    """The toolbox entry "Compare a map with a reference"."""

    specification = COMPARE_SEGMENTATION
    keywords = ("IoU", "F1", "segmentation")

    def displayName(self) -> str:
        return tr("Compare a map with a reference")

    def shortHelpString(self) -> str:
        return tr(
            "Scores a class map against a reference map. For two masks, such as oil and not oil, IoU and F1 "
            "are those of the class that is not 0; otherwise they are means over the classes. PRI, VoI, "
            "GCE and BDE do not depend on how classes are numbered.\n"
            "With the image, PSNR and FSIM measure its similarity to a rendering of each class in its mean "
            "colour. Higher is better, except for VoI, GCE and BDE."
        )

    def execute(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> VariantMap:
        """Run the workflow, and log the scores."""
        scores = super().execute(values, session, feedback)
        for name, score in scores.items():
            feedback.info(f"{name}: {'NULL' if score is None else format(score, '.6g')}")
        return scores
