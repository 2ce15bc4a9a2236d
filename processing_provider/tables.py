"""The tables within files and databases, so that no output replaces an input or an unrelated table."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path

from osgeo import ogr
from qgis.core import Qgis, QgsDataSourceUri, QgsProviderRegistry, QgsVectorLayer

from ..core.base.errors import TerraSiftError, WriteError
from ..core.base.source_files import identify_file
from ..core.i18n import tr

TableId = tuple[Hashable, str]  # a file or a database, and a table in it

STYLE_TABLE = "layer_styles"
_MAX_LISTED_LAYERS = 10


class LayerLossError(TerraSiftError):
    """Replacing the file `path` would delete the user's other layers or sheets in it."""

    def __init__(self, path: Path, layer_names: Sequence[str]) -> None:
        super().__init__(
            tr(
                "{path} also contains {layers}, which would be lost; choose another name for the output.",
                path=path,
                layers=", ".join(layer_names[:_MAX_LISTED_LAYERS]),
            )
        )


def list_layer_names(path: Path) -> list[str]:
    """Return the names of a file's vector and raster layers; none if the file does not exist."""
    if not path.is_file():
        return []
    return [layer.name() for layer in QgsProviderRegistry.instance().querySublayers(str(path))]


def has_user_settings(path: Path) -> bool:
    """Return whether a database contains a QGIS project, or a style that TerraSift did not store."""
    dataset = _open_read_only(path)
    if dataset is None:
        return False
    tables = _query_column(dataset, "SELECT name FROM sqlite_master")
    styles = _query_column(dataset, f"SELECT styleName FROM {STYLE_TABLE}") if STYLE_TABLE in tables else []  # nosec B608
    return "qgis_projects" in tables or not all(re.fullmatch(r"TerraSift \d+", name) for name in styles)


def has_field_values(path: Path, table_name: str, field_name: str) -> bool:
    """Return whether a field has a value in any row of a file's table; by default, of its first table."""
    dataset = _open_read_only(path)
    layer = None if dataset is None else dataset.GetLayer(table_name or 0)
    field_index = -1 if layer is None else layer.GetLayerDefn().GetFieldIndex(field_name)
    return layer is not None and field_index >= 0 and any(row.GetFieldAsString(field_index) for row in layer)


def _open_read_only(path: Path) -> ogr.DataSource | None:
    """Open a vector file, if it is one. A `QgsVectorLayer` would rewrite the header of a GeoPackage."""
    with suppress(RuntimeError):  # if GDAL's exceptions are enabled
        return ogr.Open(str(path)) if path.is_file() else None
    return None


def _query_column(dataset: ogr.DataSource, statement: str) -> list[str]:
    rows = dataset.ExecuteSQL(statement)
    if rows is None:
        return []
    values = [row.GetFieldAsString(0) for row in rows]
    dataset.ReleaseResultSet(rows)
    return values


def identify_layer_table(layer: QgsVectorLayer) -> TableId:
    """Return the table from which a layer reads."""
    components = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    if not components.get("path"):
        return _identify_database_table(QgsDataSourceUri(layer.source()))
    path = Path(components["path"])
    name = components.get("layerName")
    if not name:
        names, index = list_layer_names(path), components.get("layerId") or 0
        name = names[index] if index < len(names) else ""
    return identify_file_table(path, name)


def identify_destination_table(destination: str) -> TableId | None:
    """Return the table of a destination such as `ogr:dbname='a.gpkg' table="b"`, or None for one in memory."""
    provider, _, source = destination.partition(":")
    if provider in ("memory", destination):  # a destination with no prefix is temporary
        return None
    uri = QgsDataSourceUri(source)
    if provider in ("ogr", "spatialite"):
        path = Path(uri.database() or source)
        return identify_file_table(path, uri.table() or path.stem)
    return _identify_database_table(uri)


def identify_file_table(path: Path, table_name: str) -> TableId:
    """Return a key that is equal for all spellings of a table's file and name."""
    return identify_file(path), table_name.casefold()


def check_file_complete(path: Path, feature_count: int) -> None:
    """Raise `WriteError` if a file has fewer features than were written.

    OGR does not report every failure of the writes that it defers until the file is closed.
    """
    flags = Qgis.SublayerQueryFlags(Qgis.SublayerQueryFlag.CountFeatures)
    layers = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(str(path), flags)
    if sum(layer.featureCount() for layer in layers) < feature_count:
        raise WriteError(path, tr("the file is truncated"))


def _identify_database_table(uri: QgsDataSourceUri) -> TableId:
    return f"{uri.service()}/{uri.host()}/{uri.database()}/{uri.schema() or 'public'}", uri.table().casefold()
