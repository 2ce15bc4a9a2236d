"""The report sections that record how a map was relabelled."""

from __future__ import annotations

from ..base.table import Table
from ..i18n import tr
from ..report.page import Section


def build_change_sections(changes: Table, votes: Table | None) -> list[Section]:
    """Build a section for the changes and, if there were samples, one for the votes, with translated headings."""
    cause_labels = {
        "list": tr("List"),
        "samples": tr("Samples"),
        "legend": tr("Legend"),
        "correction": tr("Correction"),
    }
    rows = [(*values, cause_labels[cause]) for *values, cause in changes.rows]
    change_table = Table(_rename_columns(changes, {"by": tr("Source of change")}), rows)
    sections = [Section(tr("Class changes"), [change_table if rows else tr("None.")])]
    if votes:
        headings = {
            "pixels": tr("Sample pixels"),
            "percent": tr("Agreement (%)"),
            "others": tr("Other labels"),
        }
        sections.append(
            Section(tr("Samples in each class"), [Table(_rename_columns(votes, headings), votes.rows)])
        )
    return sections


def _rename_columns(table: Table, headings: dict[str, str]) -> dict[str, type]:
    return {headings.get(name, name): column_type for name, column_type in table.columns.items()}
