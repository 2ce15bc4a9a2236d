"""The algorithm terrasift:traininglayer."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ....core.i18n import tr
from ....core.specifications.setup import TRAINING_LAYER
from ...algorithm import Algorithm, VariantMap
from ...styling import Style

if TYPE_CHECKING:
    from ....core.base.feedback import Feedback
    from ....core.requests.messages import CoreSession
    from ...parameter_values import ParameterValues


class TrainingLayerAlgorithm(Algorithm):
    """The toolbox entry "New training layer"."""

    specification = TRAINING_LAYER
    keywords = ("digitise", "samples")

    def displayName(self) -> str:
        return tr("New training layer")

    def shortHelpString(self) -> str:
        return tr(
            "Use this before digitising samples. It creates an empty GeoPackage whose class field is a "
            "drop-down list, with a colour for each class, and opens it for editing.\n"
            "Maps trained on the layer take its colours. With no classes, the layer is for Map oil: 1 is "
            "oil and 0 is not. Give it a file name, as a temporary file is lost when QGIS closes."
        )

    def execute(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> VariantMap:
        """Write the empty layer."""
        from ....core.requests.messages import StageOutput
        from ...training_layer import check_training_layer_path, write_training_layer

        path = Path(values.read("OUTPUT"))
        check_training_layer_path(path)
        write_training_layer(
            session.send(StageOutput(path)),
            class_names=values.read("CLASSES"),
            geometry=values.read("GEOMETRY"),
            crs=self.parameterAsCrs(values.parameters, "CRS", values.context),
        )
        return {}

    def get_styles(self, results: VariantMap) -> dict[str, Style]:
        """Return the styles of the vector outputs."""
        return {"OUTPUT": lambda layer: layer.startEditing()}
