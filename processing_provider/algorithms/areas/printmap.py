"""The algorithm terrasift:printmap."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from qgis.core import (
    QgsCsException,
    QgsFeatureRequest,
    QgsProcessingAlgorithm,
    QgsProject,
    QgsVectorLayer,
)

from ....core.base.errors import TerraSiftError
from ....core.i18n import tr
from ....core.specifications.accuracy import PRINT_MAP
from ...algorithm import Algorithm, VariantMap

if TYPE_CHECKING:
    from ....core.base.feedback import Feedback
    from ....core.requests.messages import CoreSession
    from ...parameter_values import ParameterValues


class PrintMapAlgorithm(Algorithm):
    """The toolbox entry "Print a map"."""

    specification = PRINT_MAP
    keywords = ("layout", "PDF")

    def displayName(self) -> str:
        return tr("Print a map")

    def shortHelpString(self) -> str:
        return tr(
            "Use this for a map to put in a report. It lays out any class map on an A4 page, with a title, "
            "a legend with true areas, a scale bar, a north arrow, a grid and the sources, as PDF or PNG.\n"
            "Keep the layout in the project to edit it under Project > Layouts."
        )

    def flags(self) -> QgsProcessingAlgorithm.Flags:
        """Run on the main thread, which layouts require."""
        return super().flags() | QgsProcessingAlgorithm.Flag.FlagNoThreading

    def execute(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> VariantMap:
        """Measure the class map, lay out the page and export it."""
        from ....core.requests.messages import MeasureClassMap, StageOutput
        from ...printing.layers import build_image_layer
        from ...printing.page_layout import FORMATS
        from ...printing.printed_map import PrintedMap

        path = Path(values.read("OUTPUT"))
        if path.suffix.lower() not in FORMATS:
            raise TerraSiftError(
                tr('OUTPUT="{path}" has the wrong extension; expected .pdf or .png.', path=path)
            )
        staged_path = session.send(StageOutput(path))
        areas = session.send(
            MeasureClassMap(values.read("INPUT"), values.read("PIXEL_SIZE"), values.read("NODATA"))
        )
        class_layer = values.read_raster_layer("INPUT")
        image_layer = None if values.get_raw("IMAGE") is None else values.read_raster_layer("IMAGE")
        try:
            printed_map = PrintedMap(
                project=values.context.project() or QgsProject.instance(),
                title=values.read("TITLE") or class_layer.name(),
                source=class_layer,
                areas=areas,
                image=image_layer and build_image_layer(image_layer, session),
                zones=_copy_zone_layer(values),
            )
        except QgsCsException as error:
            raise TerraSiftError(
                tr(
                    "{name} cannot be placed on a page ({reason}); reproject it first.",
                    name=class_layer.name(),
                    reason=error,
                )
            ) from None
        printed_map.page.export(staged_path)
        return {"LAYOUT": printed_map.add_to_project() if values.read("KEEP_LAYOUT") else None}


def _copy_zone_layer(values: ParameterValues) -> QgsVectorLayer | None:
    """Copy ZONES, or its selected features, to a layer that is styled for print."""
    from ...printing.layers import apply_zone_style

    features = values.read("ZONES")
    layer = values.read_vector_layer("ZONES")
    if features is None or layer is None:
        return None
    if values.is_selection("ZONES"):
        copy = layer.materialize(QgsFeatureRequest(layer.selectedFeatureIds()))
    else:
        copy = layer.clone()
    field = values.read("ZONE_FIELD")
    apply_zone_style(copy, field and features.find_field(field))
    return copy
