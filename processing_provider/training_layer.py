"""An empty layer in which to digitise training samples."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsEditorWidgetSetup,
    QgsFieldConstraints,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ..core.base.errors import TerraSiftError, WriteError
from ..core.i18n import tr
from ..core.legend import Legend, build_oil_legend, make_label_key
from .styling import Category, apply_categorised_style, store_style
from .value_maps import set_value_map

CLASS_FIELD = "class"


def check_training_layer_path(path: Path) -> None:
    """Raise `TerraSiftError` unless `path` names a GeoPackage that does not exist yet."""
    if path.suffix.lower() != ".gpkg":
        raise TerraSiftError(tr('OUTPUT="{path}" has the wrong extension; expected .gpkg.', path=path))
    if path.exists():
        raise TerraSiftError(tr("{path} exists and may contain your samples; choose a new name.", path=path))


def write_training_layer(
    path: Path, class_names: Sequence[str], geometry: str, crs: QgsCoordinateReferenceSystem
) -> None:
    """Write an empty GeoPackage with its style and attribute form. An existing file is replaced.

    Parameters
    ----------
    class_names : sequence of str
        The values of the class field. With none, it is an integer field: 1 for oil and 0 for the rest.
    geometry : {"Polygon", "Point", "LineString"}
    """
    field_type = "string" if class_names else "integer"
    template = QgsVectorLayer(f"{geometry}?field={CLASS_FIELD}:{field_type}", "", "memory")
    template.setCrs(crs)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    status, error_message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        template, str(path), QgsCoordinateTransformContext(), options
    )
    if status != QgsVectorFileWriter.WriterError.NoError:
        raise WriteError(path, error_message)
    _store_style_and_widgets(path, _build_categories(class_names) if class_names else get_oil_categories())


def get_oil_categories() -> list[Category]:
    """Return the categories of an oil sample layer, oil first."""
    return [(entry.code, entry.name, entry.colour) for entry in reversed(build_oil_legend().classes)]


def _build_categories(class_names: Sequence[str]) -> list[Category]:
    """Return the categories in the user's order, with the colours that a map would get."""
    classes = {make_label_key(entry.name): entry for entry in Legend.from_labels(class_names).classes}
    ordered_classes = (classes[key] for key in dict.fromkeys(map(make_label_key, class_names)))
    return [(entry.name, entry.name, entry.colour) for entry in ordered_classes]


def _store_style_and_widgets(path: Path, categories: Sequence[Category]) -> None:
    layer = QgsVectorLayer(str(path))
    apply_categorised_style(layer, CLASS_FIELD, categories)
    layer.setOpacity(0.7)
    field_index = layer.fields().indexOf(CLASS_FIELD)
    set_value_map(layer, field_index, [(label, value) for value, label, _ in categories])
    layer.setFieldConstraint(field_index, QgsFieldConstraints.Constraint.ConstraintNotNull)
    layer.setEditorWidgetSetup(layer.fields().indexOf("fid"), QgsEditorWidgetSetup("Hidden", {}))
    edit_config = layer.editFormConfig()
    edit_config.setReuseLastValue(field_index, True)
    layer.setEditFormConfig(edit_config)
    store_style(layer)
