"""The algorithm terrasift:applyunet."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.unet import APPLY_UNET
from ...algorithm import CORE_MODULES, Algorithm


class ApplyUnetAlgorithm(Algorithm):
    """The toolbox entry "Apply a U-Net"."""

    specification = APPLY_UNET
    required_modules = (*CORE_MODULES, "onnxruntime")
    keywords = ("DC-Unet", "semantic segmentation")

    def displayName(self) -> str:
        return tr("Apply a U-Net")

    def shortHelpString(self) -> str:
        return tr(
            "Maps a scene of any size with a model from Train a U-Net. The imagery must have the bands and "
            "units of the training imagery, and about its pixel size."
        )
