"""The bundled Processing models, as algorithms of the provider."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingParameterEnum,
)

from ..core.i18n import tr
from .algorithm import VariantMap
from .layer_loading import group_when_loaded, style_when_loaded
from .presentation import ToolboxEntry
from .styling import make_class_map_style

MODEL_DIRECTORY = Path(__file__).parent.parent / "models"


class BundledModel(ToolboxEntry, QgsProcessingModelAlgorithm):
    """A .model3 file, whose name is the algorithm's id. Its English texts are translated as it loads."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._results: VariantMap = {}
        self.fromFile(str(path))
        for parameter in self.parameterDefinitions():
            parameter.setDescription(tr(parameter.description()))
            if isinstance(parameter, QgsProcessingParameterEnum):
                parameter.setOptions(list(map(tr, parameter.options())))
        for output in self.outputDefinitions():
            output.setDescription(tr(output.description()))

    def name(self) -> str:
        return self._path.stem

    def groupId(self) -> str:
        return "models"

    def displayName(self) -> str:
        return tr(super().name())

    def shortHelpString(self) -> str:
        return tr(self.helpContent()["ALG_DESC"])

    def createInstance(self) -> BundledModel:
        return BundledModel(self._path)

    def processAlgorithm(
        self, parameters: VariantMap, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> VariantMap:
        self._results = super().processAlgorithm(parameters, context, feedback)
        return self._results

    def postProcessAlgorithm(
        self, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> VariantMap:
        """Name and style the layers. QGIS names them by output id, and its own algorithms drop the polygons' style."""
        uris = {}
        for definition in self.destinationParameterDefinitions():
            uri = self._results.get(definition.name(), "")
            uris[definition.name().rpartition(":")[2]] = uri
            if context.willLoadLayerOnCompletion(uri):
                context.layerToLoadOnCompletionDetails(uri).name = definition.description()
        if "POLYGONS" in uris:
            style_when_loaded(context, uris["POLYGONS"], make_class_map_style(uris["OUTPUT"]))
        group_when_loaded(
            context, self, self._results, filter(context.willLoadLayerOnCompletion, uris.values())
        )
        return self._results
