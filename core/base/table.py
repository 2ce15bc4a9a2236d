"""The tables that workflows return."""

from __future__ import annotations

import html
import json
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

CELL_WIDTH = 48
PRINTED_ROWS, NOTEBOOK_ROWS = 6, 60

Cell = Any  # int, float, str or None, as its column declares


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of values in typed columns.

    Iterating yields one dictionary for each row, so `pandas.DataFrame(table)` works.

    Parameters
    ----------
    columns : mapping
        The type of each column (int, float or str), by name.
    rows : sequence
        The values of each row. None is an undefined value.
    """

    columns: Mapping[str, type]
    rows: Sequence[Sequence[Cell]]

    def __iter__(self) -> Iterator[dict[str, Cell]]:
        return (dict(zip(self.columns, row)) for row in self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        lines = self._format_rows(PRINTED_ROWS)
        widths = [max(map(len, column)) for column in zip(*lines)]
        return "\n".join("  ".join(map(str.rjust, line, widths))[:120] for line in lines)

    def _repr_html_(self) -> str:
        def format_row(cells: Sequence[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        header, *rows = self._format_rows(NOTEBOOK_ROWS)
        return f"<table><thead>{format_row(header, 'th')}</thead><tbody>{''.join(format_row(row, 'td') for row in rows)}</tbody></table>"

    def _format_rows(self, max_row_count: int) -> list[list[str]]:
        """Format the header and the first rows as text."""
        rows = [list(map(_format_cell, row)) for row in self.rows[:max_row_count]]
        return [
            list(self.columns),
            *rows,
            *([["…"] * len(self.columns)] if len(self) > max_row_count else []),
        ]

    def column(self, name: str) -> list[Cell]:
        """Return the values of the column `name`."""
        return [row[name] for row in self]

    def to_json(self) -> str:
        """Return the rows as a JSON array of objects."""
        return json.dumps(list(self), ensure_ascii=False)


def _format_cell(cell: Cell) -> str:
    return (
        f"{cell:.6g}" if isinstance(cell, float) else textwrap.shorten(str(cell), CELL_WIDTH, placeholder="…")
    )


@dataclass(frozen=True, repr=False)
class PointTable(Table):
    """A table with a point (x, y) for each row. `crs` is WKT."""

    points: Sequence[Sequence[float]] = ()
    crs: str | None = None

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = [
            {"type": "Feature", "geometry": {"type": "Point", "coordinates": list(point)}, "properties": row}
            for point, row in zip(self.points, self)
        ]
        return {"type": "FeatureCollection", "features": features}


def concatenate_tables(keys: Sequence[str], tables: Sequence[tuple[Sequence[str | None], Table]]) -> Table:
    """Concatenate tables that have the same columns, with leading text columns that identify each.

    Parameters
    ----------
    keys : sequence of str
        The names of the leading columns.
    tables : sequence of (key values, Table)
        Each table, with its values for those columns.
    """
    columns = {**dict.fromkeys(keys, str), **tables[0][1].columns}
    return Table(columns, [(*key_values, *row) for key_values, table in tables for row in table.rows])


def make_unique_names(names: Sequence[str]) -> list[str]:
    """Number the column names that would collide, ignoring case, with each other or with GeoPackage's `fid`."""
    used_names, unique_names = {"fid"}, []
    for name in names:
        number, candidate = 1, name
        while candidate.casefold() in used_names:
            number += 1
            candidate = f"{name} {number}"
        used_names.add(candidate.casefold())
        unique_names.append(candidate)
    return unique_names
