"""Reading a QGIS vector source as the features that core takes."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFeature,
    QgsFeatureRequest,
    QgsFileUtils,
    QgsGeometry,
    QgsMapLayer,
    QgsProcessingFeatureSource,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, Qt

from ..core.vector.features import Features, check_feature_count
from ..core.vector.point_tables import TEXT_TABLE_SUFFIXES, MissingCoordinatesError, parse_row_points
from .value_maps import read_value_map

GeoJsonObject = dict[str, object]
TextsByField = dict[str, dict[object, str]]  # for each field, a text for each of its values

_COORDINATE_DECIMALS = 17


def read_features(source: QgsProcessingFeatureSource, layer: QgsVectorLayer | None) -> Features:
    """Read a source with its selection, filter and unsaved edits, and the colours and labels of its `layer`."""
    check_feature_count(source.featureCount())
    # A self-intersecting polygon still defines which pixels it covers.
    features = source.getFeatures(
        QgsFeatureRequest(), QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
    )
    items = _to_geojson_features(source.fields().names(), features)
    if source.wkbType() == QgsWkbTypes.Type.NoGeometry:
        return _read_table_points(items, source, layer)
    crs = source.sourceCrs()
    return Features(items, crs.toWkt() if crs.isValid() else None, *read_field_styles(layer))


def get_layer_path(layer: QgsMapLayer) -> str:
    """Return the path of a layer's file, or "" if it has none."""
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or ""


def list_layer_files(layer: QgsMapLayer) -> list[str]:
    """Return a layer's file and its sidecars."""
    path = get_layer_path(layer)
    return [path, *map(str, QgsFileUtils.sidecarFilesForPath(path))] if path else []


def to_builtin_value(value: object) -> str | int | float | None:
    """Convert an attribute: a date becomes ISO text, and NULL or an unsupported type becomes None."""
    if isinstance(value, (QDate, QDateTime)):
        return value.toString(Qt.DateFormat.ISODate)
    return value if isinstance(value, (str, int, float)) else None


def read_field_styles(layer: QgsVectorLayer | None) -> tuple[TextsByField, TextsByField]:
    """Return the colours and the labels of the fields' values, from a categorised style and from value maps."""
    colours: TextsByField = {}
    labels: TextsByField = {}
    if not layer:
        return colours, labels
    renderer = layer.renderer()
    if isinstance(renderer, QgsCategorizedSymbolRenderer):
        categories = [
            category for category in renderer.categories() if to_builtin_value(category.value()) is not None
        ]
        name = renderer.classAttribute().strip('"')
        colours[name] = {category.value(): category.symbol().color().name() for category in categories}
        labels[name] = {category.value(): category.label() for category in categories}
    for field_index, name in enumerate(layer.fields().names()):
        if choices := read_value_map(layer, field_index):
            labels[name] = {value: label for label, value in choices}
    return colours, labels


def _read_table_points(
    rows: list[GeoJsonObject], source: QgsProcessingFeatureSource, layer: QgsVectorLayer | None
) -> Features:
    """Read points from coordinate columns, falling back on the file itself.

    QGIS misreads a CSV file whose first line is not its header, and opens only the first sheet of a workbook.
    """
    try:
        return Features(*parse_row_points(rows, source.sourceName()))
    except MissingCoordinatesError:
        if not layer:
            raise
        path = Path(get_layer_path(layer))
        if path.suffix.lower() in TEXT_TABLE_SUFFIXES:
            return Features.from_file(path)
        if path.suffix.lower() in (".xlsx", ".xls", ".ods") and "|" not in layer.source():
            for sheet_index in range(1, len(layer.dataProvider().subLayers())):
                sheet = QgsVectorLayer(f"{path}|layerid={sheet_index}", path.name)
                sheet_rows = _to_geojson_features(sheet.fields().names(), sheet.getFeatures())
                with suppress(MissingCoordinatesError):
                    return Features(*parse_row_points(sheet_rows, path.name))
        raise


def _to_geojson_features(field_names: list[str], features: Iterable[QgsFeature]) -> list[GeoJsonObject]:
    return [
        {
            "id": feature.id(),
            "geometry": _to_geojson_geometry(feature.geometry()),
            "properties": dict(zip(field_names, map(to_builtin_value, feature.attributes()))),
        }
        for feature in features
    ]


def _to_geojson_geometry(geometry: QgsGeometry) -> GeoJsonObject | None:
    if geometry.isEmpty():
        return None
    geometry.convertToStraightSegment()
    return json.loads(geometry.asJson(_COORDINATE_DECIMALS))
