"""Finding the class names that the other parameters of an algorithm's dialog imply."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from qgis.core import (
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsVectorLayer,
)

from ...core.base.errors import TerraSiftError
from ...core.base.limits import MAX_TRAINED_CLASSES
from ...core.legend import get_cover_grade_names, make_label_key
from ...core.relabel.class_list import list_new_names
from ...core.vector.features import Features
from ..list_parsing import to_list
from ..vectors import read_field_styles, to_builtin_value

_CLASS_FIELDS = (
    ("TRAINING", "CLASS_FIELD"),
    ("TRAINING", "CLASS_FIELDS"),
    ("SAMPLES", "CLASS_FIELD"),
    ("CORRECTIONS", "CORRECTION_FIELD"),
)
_CLASS_MAPS = ("BEFORE", "AFTER", "INPUT")


def list_class_names(values: Mapping[str, object], context: QgsProcessingContext) -> list[str]:
    """List the classes of the samples, class maps and CLASSES among a dialog's `values`, which are keyed by id.

    Without samples, an algorithm that has CUTS maps the grades of vegetation cover.
    """
    names: list[str] = []
    for layer_id, field_id in _CLASS_FIELDS:
        layer = _find_layer(values.get(layer_id), context)
        if isinstance(layer, QgsVectorLayer):
            names += _list_field_classes(layer, to_list(values.get(field_id)))
    if "CUTS" in values:
        return names or list(get_cover_grade_names())
    with suppress(TerraSiftError):  # the text may be incomplete
        names += list_new_names(str(values.get("CLASSES") or ""))
    if "TRAINING" not in values:
        for layer_id in _CLASS_MAPS:
            layer = _find_layer(values.get(layer_id), context)
            if isinstance(layer, QgsRasterLayer) and isinstance(layer.renderer(), QgsPalettedRasterRenderer):
                names += [entry.label for entry in layer.renderer().classes()[:MAX_TRAINED_CLASSES]]
    return list({make_label_key(name): name for name in names if name}.values())


def _find_layer(value: object, context: QgsProcessingContext) -> QgsMapLayer | None:
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source.staticValue()
    if isinstance(value, str) and value:
        return QgsProcessingUtils.mapLayerFromString(value, context)
    return value if isinstance(value, QgsMapLayer) else None


def _list_field_classes(layer: QgsVectorLayer, fields: list[str]) -> list[str]:
    """List the classes in some fields, under the names that training gives them."""
    fields = [field for field in fields if field in layer.fields().names()]
    labels = [
        label
        for field in fields
        for value in layer.uniqueValues(layer.fields().indexOf(field), MAX_TRAINED_CLASSES)
        if (label := to_builtin_value(value)) not in (None, "")
    ]
    if not labels:
        return []
    features = Features([{"properties": dict.fromkeys(fields)}], None, *read_field_styles(layer))
    return features.build_legend(fields[0], labels).names
