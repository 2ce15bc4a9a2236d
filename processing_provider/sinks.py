"""Writing an algorithm's tables and vector outputs, after the workflow and completely or not at all."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Union

from osgeo import gdal, ogr
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureSink,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingContext,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt import QtCore

from ..core.base.errors import TerraSiftError, WriteError
from ..core.base.feedback import Feedback
from ..core.base.file_transaction import check_writable
from ..core.base.source_files import identify_file
from ..core.base.table import PointTable, Table
from ..core.i18n import tr
from ..core.requests.messages import (
    CoreSession,
    FetchFeatures,
    PolygonOutput,
    PrepareCommit,
    RegisterInputs,
    StageOutput,
)
from .ogr_tables import Record, convert_ogr_errors, open_transaction, write_table
from .parameter_values import ParameterValues
from .sink_destinations import SinkFile, check_distinct_tables, check_no_user_values, find_sink_file
from .styling import store_style
from .tables import LayerLossError, check_file_complete

if TYPE_CHECKING:
    from .algorithm import VariantMap

SinkContent = Union[Table, PolygonOutput]

_FORMULA_PREFIX = re.compile(r"[=@]|of:=|[+-](?![\d.]*$)")
_FORMULA_SUFFIXES = (".csv", ".tsv", ".ods")  # in XLSX, text is never a formula
_TABLE_DESCRIPTION = "Written by TerraSift"


class SinkWriter:
    """Writes the sinks that the user requested.

    Construct it before the workflow runs: it stages the files, so that a bad path fails early. QGIS's own sink
    would truncate an existing file at once. A database that has other content is not replaced, because QGIS may
    have it open; its tables are written in a transaction that ends after the staged files are in place.
    """

    def __init__(self, values: ParameterValues, session: CoreSession, feedback: Feedback) -> None:
        self._values = values
        self._session = session
        self._feedback = feedback
        self._sink_names = [
            definition.name()
            for definition in values.algorithm.parameterDefinitions()
            if definition.type() == "sink"
        ]
        self._sink_files = self._find_sink_files()
        self._staged_paths: dict[str, Path] = {}
        new_databases: dict[Path, Path] = {}  # several sinks may be tables of one
        for name, sink_file in self._sink_files.items():
            if sink_file is None:
                continue
            path = sink_file.path.resolve()
            if not sink_file.table_name:
                self._staged_paths[name] = session.send(StageOutput(path))
                _find_driver(sink_file.path)
            elif path.is_file():
                check_writable(path)
                session.send(RegisterInputs([str(path)]))  # no other output may replace the file
            else:
                new_databases[path] = new_databases.get(path) or session.send(StageOutput(path))
                self._staged_paths[name] = new_databases[path]

    def write_all(self, outputs: VariantMap) -> VariantMap:
        """Write each requested sink, and return the outputs with its URI in place of its content."""
        for name, sink_file in self._find_sink_files().items():  # the user may have edited a file meanwhile
            if sink_file and sink_file != self._sink_files[name]:
                raise TerraSiftError(tr("{path} changed during the run; run it again.", path=sink_file.path))
        check_distinct_tables(self._sink_files, self._values)
        results = {name: value for name, value in outputs.items() if name not in self._sink_names}
        for name, path in self._staged_paths.items():
            self._write_staged_file(name, outputs[name], path)
        self._session.send(PrepareCommit())
        with ExitStack() as stack:
            datasets = {}
            for name, sink_file in self._sink_files.items():
                if sink_file and name not in self._staged_paths:
                    file_id = identify_file(sink_file.path)
                    if file_id not in datasets:
                        datasets[file_id] = stack.enter_context(open_transaction(sink_file.path))
                    self._write_table(name, outputs[name], sink_file, datasets[file_id])
            for name, sink_file in self._sink_files.items():  # last, as these cannot be rolled back
                if sink_file is None:
                    results[name] = self._write_with_qgis(name, outputs[name])
        for name, sink_file in self._sink_files.items():
            if sink_file:
                results[name] = self._request_loading(name, sink_file)
                if name not in self._staged_paths and sink_file.path.suffix.lower() == ".gpkg":
                    self._store_style(name, sink_file.uri)
        return results

    def _find_sink_files(self) -> dict[str, SinkFile | None]:
        values = self._values
        names = [name for name in self._sink_names if values.get_raw(name) is not None]
        sink_files = {name: find_sink_file(name, values) for name in names}
        for name, field_name in values.algorithm.user_fields.items():
            if sink_file := sink_files.get(name):
                check_no_user_values(sink_file, field_name)
        return sink_files

    def _write_with_qgis(self, name: str, content: SinkContent) -> str:
        values = self._values
        fields, geometry_type, crs = _build_schema(content)
        sink, uri = values.algorithm.parameterAsSink(
            values.parameters, name, values.context, fields, geometryType=geometry_type, crs=crs
        )
        self._add_features(sink, fields, self._iter_records(name, content), Path(name))
        return uri

    def _write_staged_file(self, name: str, content: SinkContent, path: Path) -> None:
        sink_file = self._sink_files[name]
        if sink_file and sink_file.table_name:
            with open_transaction(path) as dataset:
                self._write_table(name, content, sink_file, dataset)
            self._store_style(name, SinkFile(path, sink_file.table_name).uri)
            return
        fields, geometry_type, crs = _build_schema(content, path.suffix.lower() in _FORMULA_SUFFIXES)
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = _find_driver(path)
        options.fileEncoding = "UTF-8"
        if options.driverName == "CSV" and isinstance(content, PointTable):
            options.layerOptions = ["GEOMETRY=AS_XY"]
        writer = QgsVectorFileWriter.create(
            str(path), fields, geometry_type, crs, self._values.context.transformContext(), options
        )
        if writer.hasError():
            raise WriteError(path, writer.errorMessage())
        try:
            self._add_features(writer, fields, self._iter_records(name, content), path)
        finally:
            gdal.ErrorReset()
            del writer  # closes the file
        if gdal.GetLastErrorType() >= gdal.CE_Failure:
            raise WriteError(path, gdal.GetLastErrorMsg())
        check_file_complete(path, len(content))
        self._store_style(name, str(path))

    def _write_table(
        self, name: str, content: SinkContent, sink_file: SinkFile, dataset: ogr.DataSource
    ) -> None:
        """Write one table of an open database."""
        existing = dataset.GetLayerByName(sink_file.table_name)
        if existing is not None and sink_file.is_derived_name and not _is_generated_table(existing, content):
            raise LayerLossError(sink_file.path, [sink_file.table_name])
        options = ["OVERWRITE=YES", "GEOMETRY_NAME=geom"]
        is_geopackage = sink_file.path.suffix.lower() == ".gpkg"
        options.append(f"DESCRIPTION={_TABLE_DESCRIPTION}" if is_geopackage else "LAUNDER=NO")
        with convert_ogr_errors(sink_file.path):
            write_table(
                dataset,
                sink_file.table_name,
                content.columns,
                self._iter_records(name, content),
                geometry_type=int(_build_schema(content)[1]),  # both use the codes of WKB
                crs=getattr(content, "crs", None),
                options=options,
            )

    def _store_style(self, name: str, uri: str) -> None:
        if style := self._values.algorithm.stored_styles.get(name):
            options = QgsVectorLayer.LayerOptions(loadDefaultStyle=False)
            options.skipCrsValidation = True  # which may open a dialog
            layer = QgsVectorLayer(uri, "", "ogr", options)
            style(layer)
            store_style(layer)
            layer.reload()  # closes QGIS's pooled connections, which would outlive the layer

    def _request_loading(self, name: str, sink_file: SinkFile) -> str:
        """Return a written layer's source, and have QGIS load it if the user asked for that."""
        values = self._values
        if name in values.destinations and not sink_file.table_name:
            return values.destinations[name]  # reading the path has requested it
        layers = values.context.layersToLoadOnCompletion()
        layers.pop(values.destinations.get(name), None)
        destination = values.parameters[name]
        if project := getattr(destination, "destinationProject", None):
            title = destination.destinationName or values.algorithm.parameterDefinition(name).description()
            layers[sink_file.uri] = QgsProcessingContext.LayerDetails(title, project, name)
        values.context.setLayersToLoadOnCompletion(layers)
        return sink_file.uri

    def _add_features(
        self, sink: QgsFeatureSink, fields: QgsFields, records: Iterator[Record], path: Path
    ) -> None:
        is_spreadsheet = path.suffix.lower() in _FORMULA_SUFFIXES
        fast_insert = QgsFeatureSink.Flag.FastInsert  # this lookup takes as long as creating a feature
        for attributes, wkb in records:
            feature = QgsFeature(fields)
            feature.setAttributes(list(map(_escape_formula, attributes) if is_spreadsheet else attributes))
            if wkb:
                feature.setGeometry(_parse_wkb(wkb))
            if not sink.addFeature(feature, fast_insert):
                raise WriteError(path, sink.lastError())

    def _iter_records(self, name: str, content: SinkContent) -> Iterator[Record]:
        if isinstance(content, PointTable):
            for row, (x, y) in zip(content.rows, content.points):
                yield row, bytes(QgsGeometry.fromPointXY(QgsPointXY(x, y)).asWkb())
        elif isinstance(content, Table):
            for row in content.rows:
                yield row, None
        else:
            while batch := self._session.send(FetchFeatures(name)):
                self._feedback.check_cancelled()
                yield from batch


def _is_generated_table(table: ogr.Layer, content: SinkContent) -> bool:
    """Recognise an earlier run's table by its description or, as release 0.2.0 set none, by its columns."""
    columns = [field.GetName() for field in table.schema]
    return table.GetMetadataItem("DESCRIPTION") == _TABLE_DESCRIPTION or columns == list(content.columns)


def _build_schema(
    content: SinkContent, is_spreadsheet: bool = False
) -> tuple[QgsFields, QgsWkbTypes.Type, QgsCoordinateReferenceSystem]:
    fields = QgsFields()
    for column, value_type in content.columns.items():
        fields.append(_create_field(str(_escape_formula(column)) if is_spreadsheet else column, value_type))
    if isinstance(content, PointTable):
        geometry_type = QgsWkbTypes.Type.Point
    elif isinstance(content, Table):
        geometry_type = QgsWkbTypes.Type.NoGeometry
    else:
        geometry_type = QgsWkbTypes.Type.Polygon
    return fields, geometry_type, QgsCoordinateReferenceSystem.fromWkt(getattr(content, "crs", None) or "")


def _parse_wkb(wkb: bytes) -> QgsGeometry:
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_PREFIX.match(value) else value


def _create_field(name: str, value_type: type) -> QgsField:
    if Qgis.QGIS_VERSION_INT >= 33800:
        types = QtCore.QMetaType.Type
        return QgsField(name, {int: types.LongLong, float: types.Double, str: types.QString}[value_type])
    types = QtCore.QVariant.Type
    return QgsField(name, {int: types.LongLong, float: types.Double, str: types.String}[value_type])


def _find_driver(path: Path) -> str:
    driver = QgsVectorFileWriter.driverForExtension(path.suffix.lower())
    if not driver:
        raise TerraSiftError(
            tr(
                "{name} has an extension that QGIS cannot write; expected one such as .gpkg, .csv or .xlsx.",
                name=path.name,
            )
        )
    return driver
