"""The algorithm terrasift:trainunet."""

from __future__ import annotations

from ....core.i18n import tr
from ....core.specifications.unet import TRAIN_UNET
from ...algorithm import CORE_MODULES, Algorithm


class TrainUnetAlgorithm(Algorithm):
    """The toolbox entry "Train a U-Net"."""

    specification = TRAIN_UNET
    required_modules = (*CORE_MODULES, "torch", "onnx", "onnxruntime")
    keywords = ("DC-Unet", "semantic segmentation")

    def displayName(self) -> str:
        return tr("Train a U-Net")

    def shortHelpString(self) -> str:
        return tr(
            "Use this when shape and texture distinguish your classes and colour alone does not. Label the "
            "imagery with one raster for each input, in the same order, or with polygons. Unlabelled pixels "
            "are ignored, so label the background too.\n"
            "Part of the labelled area is held out for validation. Map other scenes with Apply a U-Net."
        )
