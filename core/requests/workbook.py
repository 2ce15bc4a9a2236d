"""The sheets of a run's workbook."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..base.redaction import redact_secrets
from ..base.table import Table, make_unique_names
from ..base.version import VERSION
from ..i18n import tr
from ..pipeline.patches.records import iter_record_batches
from ..pipeline.reporting import build_settings_table
from ..pipeline.run import Run
from ..report.page import BulletList, Section
from ..report.tables import get_column_headings
from .messages import BuildWorkbook

MAX_TITLE_LENGTH = 28  # a sheet's name has at most 31 characters, including the number that makes it unique
MAX_POLYGON_ROWS = 100_000
_FORBIDDEN_IN_TITLE = re.compile(r"""[][:*?/\\'"<>&]""")

PolygonResult = Any  # any of the workflows' collections of polygons, which share no base class


def is_polygon_result(value: object) -> bool:
    """Return whether an output is a collection of polygons, which `iter_record_batches` reads."""
    return hasattr(value, "columns") and not isinstance(value, Table)


def build_sheets(
    request: BuildWorkbook, outputs: Mapping[str, object], report_sections: Sequence[Section], run: Run
) -> list[tuple[str, Table]]:
    """Return the name and the table of each sheet, with column headings for people to read.

    The order is: the numbers, the output tables, the report's other tables, its text, and the settings. Empty
    and repeated tables are left out.
    """
    titles: list[str] = []
    tables: list[Table] = []
    for title, table in (*_iter_output_tables(request, outputs), *_iter_report_tables(report_sections, run)):
        if table.rows and table not in tables:
            titles.append(_FORBIDDEN_IN_TITLE.sub(" ", title)[:MAX_TITLE_LENGTH].strip())
            tables.append(table)
    return list(zip(make_unique_names(titles), map(_apply_headings, tables)))


def _iter_output_tables(request: BuildWorkbook, outputs: Mapping[str, object]) -> Iterator[tuple[str, Table]]:
    numbers = [(request.labels[output_id], outputs.get(output_id)) for output_id in request.number_ids]
    yield tr("Metrics"), Table({tr("Metric"): str, tr("Value"): float}, numbers)
    for output_id, label in request.labels.items():
        output: PolygonResult = outputs.get(output_id)
        if isinstance(output, Table):
            yield label, output
        elif is_polygon_result(output) and len(output) <= MAX_POLYGON_ROWS:
            batches = iter_record_batches(output, with_polygons=False)
            yield label, Table(output.columns, [values for batch in batches for values, _ in batch])


def _iter_report_tables(sections: Sequence[Section], run: Run) -> Iterator[tuple[str, Table]]:
    paragraphs = []
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Table):
                yield section.title, block
            elif isinstance(block, BulletList):
                paragraphs += [(section.title, text) for text in block.texts]
            elif isinstance(block, str):
                paragraphs.append((section.title, block))
    yield tr("Notes"), Table({tr("Section"): str, tr("Text"): str}, paragraphs)
    settings = build_settings_table(run)
    rows = [*settings.rows, ("TerraSift", VERSION), (tr("Command"), redact_secrets(run.command))]
    yield tr("Settings"), Table(settings.columns, rows)


def _apply_headings(table: Table) -> Table:
    headings = get_column_headings()
    names = make_unique_names([headings.get(name, name) for name in table.columns])
    return Table(dict(zip(names, table.columns.values())), table.rows)
