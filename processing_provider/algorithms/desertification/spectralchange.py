"""The algorithm terrasift:spectralchange."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import SPECTRAL_CHANGE
from ...algorithm import Algorithm


class SpectralChangeAlgorithm(Algorithm):
    """The toolbox entry "Detect spectral change"."""

    specification = SPECTRAL_CHANGE
    keywords = ("IR-MAD", "change detection", "unsupervised")

    def displayName(self) -> str:
        return tr("Detect spectral change")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to find where two images differ, without training samples (IR-MAD). The images may have "
            "different units, bands and grids, but should be from the same season.\n"
            "The map shows that the surface changed, not what it became. For the areas of classes, use Monitor "
            "desertification."
        )
