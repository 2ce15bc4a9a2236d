"""Styles for output layers."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from qgis.core import (
    Qgis,
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsMapLayer,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QColor

Style = Callable[[QgsMapLayer], object]
Category = tuple[object, str, str]  # a value, its label and its colour

_OUTLINE_COLOUR = "#23272b"


def apply_style(layer: QgsMapLayer, style: Style | None) -> None:
    """Load the layer's stored style, which Processing omits, and then apply `style`."""
    layer.loadDefaultStyle()
    if style:
        style(layer)
    layer.triggerRepaint()


def store_style(layer: QgsVectorLayer) -> None:
    """Save the current style as the file's default: inside a GeoPackage, or else in a sidecar."""
    if layer.storageType() != "GPKG":
        categories = [QgsMapLayer.StyleCategory.AllStyleCategories] if Qgis.QGIS_VERSION_INT >= 32600 else []
        layer.saveDefaultStyle(*categories)
        return
    save = layer.saveStyleToDatabaseV2 if Qgis.QGIS_VERSION_INT >= 34400 else layer.saveStyleToDatabase
    # The name is new, since QGIS 3.22 opens a confirmation dialog before it replaces a style.
    save(f"TerraSift {len(layer.listStylesInDatabase()[1]) + 1}", "", True, "")


def apply_categorised_style(layer: QgsVectorLayer, field: str, classes: Iterable[Category]) -> None:
    """Colour the features by the value of `field`."""
    categories = []
    for value, label, colour in classes:
        symbol = QgsSymbol.defaultSymbol(layer.geometryType())
        symbol.setColor(QColor(colour))
        if layer.geometryType() != QgsWkbTypes.GeometryType.LineGeometry:
            symbol.symbolLayer(0).setStrokeColor(QColor(_OUTLINE_COLOUR))
        categories.append(QgsRendererCategory(value, symbol, label))
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def make_class_map_style(class_map: str) -> Style:
    """Return a style that gives polygons the colours of the class map from which they were traced."""

    def apply_class_colours(layer: QgsVectorLayer) -> None:
        raster = QgsRasterLayer(class_map)
        codes = layer.uniqueValues(layer.fields().indexOf("class"))
        categories = [
            (int(entry.value), entry.label, entry.color.name())
            for entry in raster.renderer().classes()
            if entry.value in codes
        ]
        apply_categorised_style(layer, "class", categories)

    return apply_class_colours


def apply_sample_style(layer: QgsVectorLayer) -> None:
    """Give samples the default colours of a map that is trained on their `class` field."""
    from ..core.legend import Legend  # not needed at start-up

    legend = Legend.from_labels(layer.uniqueValues(layer.fields().indexOf("class")))
    apply_categorised_style(layer, "class", zip(legend.names, legend.names, legend.colours))


def apply_outline_style(layer: QgsVectorLayer) -> None:
    """Draw polygons as outlines without a fill."""
    properties = {"style": "no", "outline_color": _OUTLINE_COLOUR, "outline_width": "0.5"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(properties)))
