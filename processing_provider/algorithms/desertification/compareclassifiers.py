"""The algorithm terrasift:compareclassifiers."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.desertification import COMPARE_CLASSIFIERS
from ...algorithm import Algorithm


class CompareClassifiersAlgorithm(Algorithm):
    """The toolbox entry "Compare classifiers"."""

    specification = COMPARE_CLASSIFIERS
    keywords = ("GA-PSO-BP", "random forest", "maximum likelihood", "Jeffries-Matusita", "spectral signature")

    def displayName(self) -> str:
        return tr("Compare classifiers")

    def shortHelpString(self) -> str:
        return tr(
            "Use this to justify a choice of classifier, or to check samples before you classify. It "
            "cross-validates BP, GA-BP, PSO-BP, GA-PSO-BP, a random forest and maximum likelihood on the same "
            "folds. The report also shows each class's spectral signature, and which classes overlap.\n"
            "The random forest needs scikit-learn, which Check set-up installs."
        )
