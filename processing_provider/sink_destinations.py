"""Where each sink is written, so that it replaces no input and nothing that the user added."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from qgis.core import QgsDataSourceUri, QgsProcessing

from ..core.base.errors import TerraSiftError
from ..core.base.source_files import DATABASE_SUFFIXES, identify_file, list_source_files
from ..core.i18n import tr
from .parameter_values import ParameterValues
from .spreadsheets import SPREADSHEET_SUFFIXES, list_sheet_names
from .tables import (
    STYLE_TABLE,
    LayerLossError,
    TableId,
    has_field_values,
    has_user_settings,
    identify_destination_table,
    identify_file_table,
    list_layer_names,
)

_PROVIDER_PREFIX = re.compile(r"[a-z]{3,}:")  # memory:, ogr:, postgres: and the like


@dataclass(frozen=True)
class SinkFile:
    """A sink's file.

    Parameters
    ----------
    table_name : str
        The table of a GeoPackage or SQLite file to replace, or "" to replace the entire file.
    is_derived_name : bool
        Whether TerraSift chose `table_name`, so that a table of that name may be the user's.
    """

    path: Path
    table_name: str = ""
    is_derived_name: bool = False

    @property
    def uri(self) -> str:
        """The source of the written layer."""
        return f"{self.path}|layername={self.table_name}" if self.table_name else str(self.path)


def find_sink_file(name: str, values: ParameterValues) -> SinkFile | None:
    """Return a sink's file, or None if QGIS writes it: in memory, on a server, or by appending to a layer."""
    destination = str(values.get_raw(name))
    is_appended = getattr(values.parameters[name], "useRemapping", bool)()
    if destination == QgsProcessing.TEMPORARY_OUTPUT or is_appended:
        return None
    if _PROVIDER_PREFIX.match(destination):
        provider, _, source = destination.partition(":")
        uri = QgsDataSourceUri(source)
        path = Path(uri.database() or source)
        if provider == "ogr" and path.suffix.lower() in DATABASE_SUFFIXES:
            return SinkFile(path.absolute(), uri.table() or path.stem)
        if provider != "ogr" or path.is_dir():
            return None
        table_name = ""
    else:
        file_name, _, table_name = destination.partition("|layername=")
        path = Path(file_name if table_name else str(values.read_path(name)))
    if path.suffix.lower() in DATABASE_SUFFIXES:
        return SinkFile(path.absolute(), table_name) if table_name else _find_default_table(path, name)
    sheets = list_sheet_names(path) if path.suffix.lower() in SPREADSHEET_SUFFIXES else []
    # QGIS names a sheet after its file.
    if other_sheets := [sheet for sheet in sheets if sheet.casefold() != path.stem.casefold()]:
        raise LayerLossError(path, other_sheets)
    return SinkFile(path)


def check_distinct_tables(sink_files: dict[str, SinkFile | None], values: ParameterValues) -> None:
    """Raise an error if a sink's table is an input or another sink."""
    used_tables: list[TableId] = list(values.input_tables)
    # A VRT may read any table of a database that it refers to.
    wrappers = [path for path in values.input_files if Path(path).suffix.lower() not in DATABASE_SUFFIXES]
    for name, sink_file in sink_files.items():
        if sink_file is None:
            table = identify_destination_table(str(values.get_raw(name)))
        elif sink_file.table_name:
            table = identify_file_table(sink_file.path, sink_file.table_name)
            if table[0] in map(identify_file, list_source_files(wrappers)):
                used_tables += [
                    identify_file_table(sink_file.path, layer) for layer in list_layer_names(sink_file.path)
                ]
        else:
            continue
        if table and table in used_tables:
            raise TerraSiftError(
                tr(
                    'The table "{table}" is also an input or another output; choose another name for the output.',
                    table=table[1],
                )
            )
        used_tables += filter(None, [table])


def check_no_user_values(sink_file: SinkFile, field_name: str) -> None:
    """Raise an error if the layer to be replaced has a value in a field that users fill in."""
    if has_field_values(sink_file.path, sink_file.table_name, field_name):
        raise TerraSiftError(
            tr(
                '{path} has your values in the field "{field}", which would be lost; choose another name for the output.',
                path=sink_file.uri,
                field=field_name,
            )
        )


def _find_default_table(path: Path, sink_name: str) -> SinkFile:
    """Replace a database entirely only if it has nothing but the table that QGIS names after the file."""
    if {name.casefold() for name in list_layer_names(path)} - {path.stem.casefold(), STYLE_TABLE}:
        return SinkFile(path.absolute(), f"{path.stem}_{sink_name.lower()}", is_derived_name=True)
    return SinkFile(path.absolute(), path.stem) if has_user_settings(path) else SinkFile(path)
