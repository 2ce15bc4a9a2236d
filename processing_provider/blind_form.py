"""The attribute form for blind labelling of accuracy points: it lists the classes and hides the mapped one."""

from __future__ import annotations

from qgis.core import QgsEditorWidgetSetup, QgsMarkerSymbol, QgsSingleSymbolRenderer, QgsVectorLayer

from ..core.base.point_columns import CLASS, NAME, PIXEL, POINT, REFERENCE, SCHEME, UNSURE, WEIGHT
from ..core.i18n import tr
from .value_maps import set_value_map

# WEIGHT reveals the mapped class too, since all the points of a class have the same weight.
_HIDDEN_FIELDS = (CLASS, NAME, WEIGHT, PIXEL, SCHEME, "fid")
_RING_SYMBOL = {
    "name": "circle",
    "color": "0,0,0,0",
    "outline_color": "#ff00c8",
    "outline_width": "0.5",
    "size": "4",
}


def read_class_names(layer: QgsVectorLayer) -> list[str]:
    """Return the class names of the map on which the points were sampled, in the order of their codes."""
    if not {CLASS, NAME} <= set(layer.fields().names()):
        return []
    codes = {str(point[NAME]): str(point[CLASS]) for point in layer.getFeatures()}
    return sorted(codes, key=lambda name: (len(codes[name]), codes[name]))


def apply_blind_form(layer: QgsVectorLayer) -> None:
    """Give the reference field a list of classes, and hide the mapped class in the form, table and symbols."""
    fields = layer.fields()
    choices = [*((name, name) for name in read_class_names(layer)), (tr("Unsure"), UNSURE)]
    set_value_map(layer, fields.indexOf(REFERENCE), choices)
    for name in _HIDDEN_FIELDS:
        if name in fields.names():
            layer.setEditorWidgetSetup(fields.indexOf(name), QgsEditorWidgetSetup("Hidden", {}))
    table_config = layer.attributeTableConfig()
    table_config.update(fields)
    for index, column in enumerate(table_config.columns()):
        table_config.setColumnHidden(index, column.hidden or column.name in _HIDDEN_FIELDS)
    layer.setAttributeTableConfig(table_config)
    layer.setDisplayExpression(f'"{POINT}"')  # the default is the field "name"
    layer.setRenderer(QgsSingleSymbolRenderer(QgsMarkerSymbol.createSimple(_RING_SYMBOL)))
