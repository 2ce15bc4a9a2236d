"""The algorithm terrasift:multithreshold."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.clustering import MULTI_THRESHOLD
from ...algorithm import Algorithm


class MultiThresholdAlgorithm(Algorithm):
    """The toolbox entry "Split by thresholds (Otsu)"."""

    specification = MULTI_THRESHOLD
    keywords = ("multi-level Otsu", "density slicing", "IKHA")

    def displayName(self) -> str:
        return tr("Split by thresholds (Otsu)")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to slice one band, such as an index or a SAR image, into brightness classes. Of "
            "several bands, it takes the mean. The exact method is the fastest and always finds the optimal "
            "thresholds; the krill herd optimisers are included for comparison."
        )
