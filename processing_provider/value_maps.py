"""A field's drop-down list of classes, which QGIS calls a value map."""

from __future__ import annotations

from collections.abc import Iterable

from qgis.core import QgsEditorWidgetSetup, QgsVectorLayer


def read_value_map(layer: QgsVectorLayer, field_index: int) -> list[tuple[str, str]]:
    """Return the labels and values of a field's value map; none if it has no value map."""
    setup = layer.editorWidgetSetup(field_index)
    entries = (setup.config().get("map") or []) if setup.type() == "ValueMap" else []
    entries = entries if isinstance(entries, list) else [entries]  # old styles have one dictionary
    return [pair for entry in entries for pair in entry.items()]


def set_value_map(layer: QgsVectorLayer, field_index: int, choices: Iterable[tuple[str, object]]) -> None:
    """Give a field a value map with these pairs of a label and a value."""
    entries = [{label: str(value)} for label, value in choices]
    layer.setEditorWidgetSetup(field_index, QgsEditorWidgetSetup("ValueMap", {"map": entries}))
