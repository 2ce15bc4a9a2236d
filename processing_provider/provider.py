"""TerraSift's entry in the Processing toolbox."""

from __future__ import annotations

import importlib
import pkgutil

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from . import algorithms
from .algorithm import Algorithm
from .icons import get_icon_path, load_icon
from .model import MODEL_DIRECTORY, BundledModel


class TerraSiftProvider(QgsProcessingProvider):
    """The provider of the algorithms in `algorithms`, and of the bundled models."""

    def id(self) -> str:
        return "terrasift"

    def name(self) -> str:
        return "TerraSift"

    def icon(self) -> QIcon:
        return load_icon()

    def svgIconPath(self) -> str:
        return get_icon_path()

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff", "vrt"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[object]:
        """Replace the method above in QGIS 4, whose pairs are tuples in some releases and objects in others."""
        pairs = super().supportedOutputRasterLayerFormatAndExtensions()
        return [
            pair
            for pair in pairs
            if (pair[0] if isinstance(pair, tuple) else pair.format) in ("GTiff", "VRT")
        ]

    def supportsNonFileBasedOutput(self) -> bool:
        return True

    def loadAlgorithms(self) -> None:
        """Add the algorithm that each module under `algorithms` defines."""
        for module_info in pkgutil.walk_packages(algorithms.__path__, f"{algorithms.__name__}."):
            module = importlib.import_module(module_info.name)
            for member in vars(module).values():
                if (
                    isinstance(member, type)
                    and issubclass(member, Algorithm)
                    and member.__module__ == module.__name__
                ):
                    self.addAlgorithm(member())
        if QgsApplication.processingRegistry().providerById(self.id()):
            self._load_models()

    def register(self) -> None:
        """Add the provider to the registry, and then load the models, which look their steps up in it."""
        QgsApplication.processingRegistry().addProvider(self)
        self._load_models()
        self.algorithmsLoaded.emit()

    def _load_models(self) -> None:
        for path in sorted(MODEL_DIRECTORY.glob("*.model3")):
            self.addAlgorithm(BundledModel(path))
