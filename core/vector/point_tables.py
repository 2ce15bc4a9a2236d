"""Points from the rows of a CSV file or a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any, Optional

from ..base.errors import TerraSiftError
from ..i18n import tr
from ..legend import clean_name, make_name_key

_COORDINATE_COLUMNS = (
    (r"lon|long|lng|longitude?|经度", r"lat|latitude?|纬度", "EPSG:4326"),
    (r"x|easting|east|x.?coord|coord.?x|point.?x", r"y|northing|north|y.?coord|coord.?y|point.?y", None),
)
MAX_HEADER_ROW = 20
TEXT_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_TOTAL = re.compile(r"((grand |sub)?total(s|es)?|sum|合计|总计)\b.{0,20}")

PointFeatures = tuple[list[dict[str, Any]], Optional[str]]  # GeoJSON-like features, and their CRS


class MissingCoordinatesError(TerraSiftError):
    """A table has no coordinate columns."""


def read_text_points(path: Path) -> PointFeatures:
    """Read the points of a delimited text file, using the first separator that yields coordinate columns."""
    text = path.read_text("utf-8-sig", errors="replace")
    for separator in ",;\t|":
        with suppress(MissingCoordinatesError, csv.Error):
            return _parse_points(
                list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)), path.name
            )
    return _parse_points([], path.name)


def parse_row_points(items: Sequence[Mapping[str, Any]], table_name: str) -> PointFeatures:
    """Convert features that have no geometry to points, from their coordinate fields."""
    rows = [item.get("properties") or {} for item in items]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return _parse_points([names, *([row.get(name) for name in names] for row in rows)], table_name)


def _parse_points(rows: Sequence[Sequence[object]], table_name: str) -> PointFeatures:
    """Find the header, and convert the rows below it to points.

    Longitude and latitude are WGS 84; x and y are in the raster's CRS. Titles, totals and empty rows are
    skipped. A row with only one coordinate becomes a feature without geometry, which is counted as skipped.
    """
    for header_index, cells in enumerate(rows[:MAX_HEADER_ROW]):
        header = [clean_name(str(cell or "")) for cell in cells]
        for x_pattern, y_pattern, crs in _COORDINATE_COLUMNS:
            x_index, y_index = _find_column(header, x_pattern), _find_column(header, y_pattern)
            if x_index is None or y_index is None:
                continue
            points = []
            for row_number, row in enumerate(rows[header_index + 1 :], 1):
                texts = [clean_name(_format_cell(cell)) for cell in (*row, *[""] * len(header))]
                x, y = texts[x_index], texts[y_index]
                if (x or y) and not _is_summary(texts, x, y, header):
                    geometry = _parse_point(x, y, crs, table_name) if x and y else None
                    points.append(
                        {
                            "id": row_number,
                            "geometry": geometry,
                            "properties": dict(zip_longest(header, row[: len(header)])),
                        }
                    )
            return points, crs
    raise MissingCoordinatesError(
        tr(
            "{name} has no geometry and no coordinate columns; give it a header with lon and lat, or x and y, and save it as CSV UTF-8.",
            name=table_name,
        )
    )


def _is_summary(texts: Sequence[str], x: str, y: str, header: Sequence[str]) -> bool:
    """Detect a row of totals, a note below the table, or a repeated header."""
    is_note = not (x and y) and not re.search(r"^[-+−]?\d", x + y)
    return (
        is_note
        or bool(_TOTAL.fullmatch(make_name_key(next(filter(None, texts)))))
        or texts[: len(header)] == list(header)
    )


def _find_column(header: Sequence[str], pattern: str) -> int | None:
    with_unit = re.compile(rf"({pattern})( ?\(.*\))?")
    return next(
        (index for index, name in enumerate(header) if with_unit.fullmatch(make_name_key(name))), None
    )


def _format_cell(cell: object) -> str:
    return "" if cell is None else str(cell)


def _parse_point(x: object, y: object, crs: str | None, table_name: str) -> dict[str, Any]:
    try:
        coordinates = [parse_decimal(_format_cell(cell)) for cell in (x, y)]
        upper_bounds = (360, 90) if crs else (1e15, 1e15)
        if not all(abs(value) <= upper_bound for value, upper_bound in zip(coordinates, upper_bounds)):
            raise ValueError
    except ValueError:
        raise TerraSiftError(
            tr(
                '"{x}", "{y}" in {name} is not a position; write coordinates as plain decimal numbers.',
                x=_format_cell(x),
                y=_format_cell(y),
                name=table_name,
            )
        ) from None
    return {"type": "Point", "coordinates": coordinates}


def parse_decimal(text: str) -> float:
    """Parse a number with a decimal point or comma. If it has both, the first is the thousands separator."""
    digits = "".join(make_name_key(text).split()).replace("−", "-").strip("'°")
    if "," in digits and "." in digits:
        digits = digits.replace("," if digits.index(",") < digits.index(".") else ".", "")
    return float(digits.replace(",", "."))
