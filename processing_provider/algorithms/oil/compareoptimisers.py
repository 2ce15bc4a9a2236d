"""The algorithm terrasift:compareoptimisers."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.oil import COMPARE_OPTIMISERS
from ...algorithm import CORE_MODULES, Algorithm


class CompareOptimisersAlgorithm(Algorithm):
    """The toolbox entry "Compare optimisers"."""

    specification = COMPARE_OPTIMISERS
    required_modules = (*CORE_MODULES, "onnxruntime")
    keywords = ("PCNN-HSOA", "PCNN", "HSOA", "oil spill")

    def displayName(self) -> str:
        return tr("Compare optimisers")

    def shortHelpString(self) -> str:
        return tr(
            "Tunes the PCNN on one image with each of the seven optimisers, and with HSOA as published, "
            "many times and with equal numbers of evaluations. It gives the mean and standard deviation of "
            "the cost, the run time, convergence curves, and Wilcoxon's rank-sum test of each against HSOA."
        )
