"""Writing all the tables of a run to one XLSX file."""

from __future__ import annotations

from pathlib import Path

from osgeo import ogr

from ..core.base.errors import TerraSiftError
from ..core.i18n import tr
from ..core.requests.messages import BuildWorkbook, CoreSession, CreateScratchPath, StageOutput
from .ogr_tables import convert_ogr_errors, write_table
from .parameter_values import ParameterValues
from .spreadsheets import add_workbook_checksum, is_generated_workbook, list_sheet_names
from .tables import check_file_complete


def stage_workbook(values: ParameterValues, session: CoreSession) -> Path | None:
    """Return the path at which to write WORKBOOK, or None if it is not requested."""
    destination = values.read_if_declared("WORKBOOK")
    if not destination:
        return None
    path = Path(destination)
    if path.suffix.lower() != ".xlsx":
        raise TerraSiftError(
            tr('WORKBOOK="{path}" has the wrong extension; expected .xlsx.', path=destination)
        )
    staged_path = session.send(StageOutput(path))
    _check_unmodified(path)
    report = values.algorithm.specification.parameters["REPORT"]
    if values.get_raw("REPORT") is None and not getattr(report, "has_default_path", False):
        # The workbook includes the report's tables.
        values.scratch_destinations["REPORT"] = str(session.send(CreateScratchPath("report.html")))
    return staged_path


def write_workbook(path: Path, values: ParameterValues, session: CoreSession) -> None:
    """Write the workbook of the workflow that `session` has run to the staged `path`."""
    _check_unmodified(Path(values.read("WORKBOOK")))  # again, as it may have been edited during the run
    outputs = values.algorithm.outputDefinitions()
    sheets = session.send(
        BuildWorkbook(
            labels={output.name(): output.description() for output in outputs},
            number_ids=[output.name() for output in outputs if output.type() == "outputNumber"],
        )
    )
    with convert_ogr_errors(path):
        dataset = ogr.GetDriverByName("XLSX").CreateDataSource(str(path))
        for name, table in sheets:
            write_table(dataset, name, table.columns, ((row, None) for row in table.rows))
        del dataset  # writes the file
    check_file_complete(path, sum(len(table) for _, table in sheets))
    add_workbook_checksum(path)


def _check_unmodified(path: Path) -> None:
    """Raise an error for an existing workbook that TerraSift did not write, or that has been edited since."""
    sheet_names = list_sheet_names(path)
    if sheet_names and not is_generated_workbook(path):
        raise TerraSiftError(
            tr(
                'WORKBOOK="{path}" has sheets or edits that TerraSift did not write, which would be lost; '
                "choose another name.",
                path=path,
            )
        )
