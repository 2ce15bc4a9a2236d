"""Editing of the vector layer that stores the samples. Each change is one command on its undo stack."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeatureRequest,
    QgsGeometry,
    QgsProject,
    QgsRectangle,
    QgsVectorLayer,
    QgsVectorLayerUtils,
    QgsWkbTypes,
)

from ...core.base.colours import choose_unused_colour
from ...core.base.errors import TerraSiftError
from ...core.base.limits import MAX_TRAINED_CLASSES, check_limit
from ...core.i18n import tr
from ...core.legend import make_label_key
from ...core.vector.features import Features
from ...processing_provider.dependencies.directories import get_profile_directory
from ...processing_provider.styling import Category, apply_categorised_style, store_style
from ...processing_provider.training_layer import check_training_layer_path, write_training_layer
from ...processing_provider.value_maps import read_value_map, set_value_map
from ...processing_provider.vectors import read_field_styles, to_builtin_value


def create_sample_layer(class_names: Sequence[str], crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
    """Add an empty polygon layer to the project: for oil if `class_names` is empty.

    Its GeoPackage is in the project's directory, or in the profile if the project has none.
    """
    project = QgsProject.instance()
    directory = Path(project.homePath() or get_profile_directory() / "samples")
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / time.strftime(f"{'land' if class_names else 'oil'}-samples-%Y-%m-%d-%H%M%S.gpkg")
    check_training_layer_path(path)
    write_training_layer(path, class_names, "Polygon", crs)
    options = QgsVectorLayer.LayerOptions()
    options.skipCrsValidation = True
    layer_name = tr("Training samples") if class_names else tr("Oil samples")
    layer = QgsVectorLayer(str(path), layer_name, "ogr", options)
    layer.setCrs(crs)
    project.layerTreeRoot().insertLayer(0, project.addMapLayer(layer, False))
    return layer


def list_land_categories(
    layer: QgsVectorLayer | None, field: str, added_names: Sequence[str]
) -> list[Category]:
    """List the classes in the layer's style, in its features and in `added_names`, with their map colours."""
    styles = Features([{"properties": {field: None}}], None, *read_field_styles(layer))
    style_colours = styles.get_colours(field)
    field_values = layer.uniqueValues(layer.fields().indexOf(field), MAX_TRAINED_CLASSES + 1) if layer else ()
    values_by_key: dict[str, object] = {}
    for value in (*style_colours, *sorted(map(to_builtin_value, field_values), key=str), *added_names):
        if value is not None and make_label_key(value):
            values_by_key.setdefault(make_label_key(value), value)
    check_limit(len(values_by_key), MAX_TRAINED_CLASSES, tr("classes"), tr("check the class field"))
    legend = styles.build_legend(field, list(values_by_key.values()))
    codes_by_key, classes_by_code = legend.get_codes_by_label(), dict(zip(legend.codes, legend.classes))
    categories = []
    for key, value in values_by_key.items():
        map_class = classes_by_code[codes_by_key[key]]
        categories.append((value, map_class.name, map_class.colour))
    return _assign_distinct_colours(categories, len(style_colours)) if style_colours else categories


def _assign_distinct_colours(categories: list[Category], styled_count: int) -> list[Category]:
    """Keep the colours of the first `styled_count` categories, and give the others unused colours."""
    distinct = categories[:styled_count]
    for value, name, default_colour in categories[styled_count:]:
        used_colours = [colour for _, _, colour in distinct]
        distinct.append((value, name, choose_unused_colour(default_colour, used_colours)))
    return distinct


def update_layer_categories(layer: QgsVectorLayer, field: str, categories: Sequence[Category]) -> None:
    """Add new classes to the layer's categorised style and value map. Any other style is left unchanged."""
    field_index, renderer = layer.fields().indexOf(field), layer.renderer()
    is_categorised = isinstance(renderer, QgsCategorizedSymbolRenderer)
    if not is_categorised or renderer.classAttribute().strip('"') != field:
        return
    styled_keys = {make_label_key(value) for value in read_field_styles(layer)[0][field]}
    new_categories = [category for category in categories if make_label_key(category[0]) not in styled_keys]
    if not new_categories:
        return
    existing = renderer.categories()
    apply_categorised_style(layer, field, new_categories)
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, [*existing, *layer.renderer().categories()]))
    if read_value_map(layer, field_index):
        set_value_map(layer, field_index, [(label, value) for value, label, _ in categories])
        if layer.storageType() == "GPKG":
            store_style(layer)


def coerce_geometry(layer: QgsVectorLayer, geometry: QgsGeometry, brush_width: float) -> list[QgsGeometry]:
    """Convert a point, line or polygon to geometries of the layer's type.

    `brush_width`, in the geometry's units, is the width that a point or line is given where the type needs one.
    """
    types, layer_type = QgsWkbTypes.GeometryType, layer.geometryType()
    radius = brush_width / 2
    if layer_type == types.PolygonGeometry:
        if geometry.type() == types.PointGeometry:
            geometry = QgsGeometry.fromRect(geometry.boundingBox().buffered(radius))
        elif geometry.type() == types.LineGeometry:
            geometry = geometry.buffer(radius, 2)
        else:
            geometry = geometry.makeValid().buffer(0, 1)
    elif layer_type == types.LineGeometry and geometry.type() == types.PointGeometry:
        centre = geometry.asPoint()
        geometry = QgsGeometry.fromPolylineXY([centre.project(radius, bearing) for bearing in (90, 270)])
    return [] if geometry.isEmpty() else geometry.coerceToType(layer.wkbType())


def add_samples(layer: QgsVectorLayer, field: str, value: object, geometries: Sequence[QgsGeometry]) -> None:
    """Add a feature of class `value` for each geometry, which is in the layer's CRS."""
    field_index = layer.fields().indexOf(field)
    if field_index < 0:
        raise TerraSiftError(tr("Choose the class field."))
    try:
        value = layer.fields().at(field_index).convertCompatible(value)
    except ValueError:
        raise TerraSiftError(
            tr('The field "{field}" cannot store "{value}"; choose a text field.', field=field, value=value)
        ) from None
    _begin_edit_command(layer, tr("Add a sample"))
    layer.addFeatures(
        [QgsVectorLayerUtils.createFeature(layer, geometry, {field_index: value}) for geometry in geometries]
    )
    layer.endEditCommand()


def delete_sample(layer: QgsVectorLayer, rectangle: QgsRectangle) -> None:
    """Delete the smallest feature that intersects a rectangle in the layer's CRS."""
    request = QgsFeatureRequest(rectangle).setFlags(QgsFeatureRequest.Flag.ExactIntersect)
    if features := list(layer.getFeatures(request)):
        _begin_edit_command(layer, tr("Delete a sample"))
        layer.deleteFeature(min(features, key=lambda feature: feature.geometry().area()).id())
        layer.endEditCommand()


def _begin_edit_command(layer: QgsVectorLayer, description: str) -> None:
    if not (layer.isEditable() or layer.startEditing()):
        raise TerraSiftError(tr("{name} cannot be edited; save a copy as a GeoPackage.", name=layer.name()))
    layer.beginEditCommand(description)
