"""Reading a class map's legend from its QGIS style, tags, attribute table or CF flag attributes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import (  # nosec B405  # expat expands no external entity
    Element,
    ParseError,
    fromstring,
)

from ..base.checksums import is_generated_style
from ..base.colours import choose_class_colours, format_hex_colour
from ..legend import Legend, MapClass, clean_name, parse_integer
from ..raster.source import RasterSource
from ..vector.files import read_vector_file
from .stored_raster import StoredRaster

_Entry = tuple[object, object, str]  # value, label, and hex colour or ""
_NUMERIC_LABEL_PATTERN = re.compile(r"[\s\d.,<>=≤≥+–-]*(inf)?")
_NAME_COLUMN_PATTERN = re.compile(r"name|class|label|cover|desc|legend", re.IGNORECASE)


def read_declared_legend(raster: StoredRaster, source: RasterSource | None) -> Legend:
    """Return the legend that a raster or its sidecar files declare, which may be empty.

    The style displayed in QGIS has priority over TerraSift's tag, but a renamed class remains a desert
    class. Several codes can share a name.

    Parameters
    ----------
    source : RasterSource or None
        The raster's file, or None for an in-memory raster.
    """
    tag_legend, palette = Legend.from_tags(raster.tags), raster.bands[0].palette
    style_legend = source and (source.legend or _read_sidecar_style(Path(source.path)))
    if tag_legend and style_legend:
        # The style determines both the order and the entries; the tag adds the missing codes.
        classes = (*style_legend.classes, *tag_legend.classes, *style_legend.classes)
        return replace(tag_legend, classes=tuple({entry.code: entry for entry in classes}.values()))
    if declared_legend := style_legend or tag_legend:
        return declared_legend
    entry_sources = (_iter_attribute_table(Path(source.path)) if source else (), _iter_cf_flags(raster))
    legend = next(filter(None, map(_build_legend, entry_sources)), Legend(()))
    coloured_classes = (
        replace(entry, colour=format_hex_colour(palette[entry.code][:3])) if entry.code in palette else entry
        for entry in legend.classes
    )
    return Legend(tuple(coloured_classes))


def parse_style_legend(style: bytes) -> Legend | None:
    """Parse the XML of a paletted or pseudocolour QGIS style. Return None if all its labels are numeric."""
    root = _parse_xml(style)
    entries: list[_Entry] = [
        (item.get("value"), item.get("label"), item.get("color", "")) for item in root.iter("paletteEntry")
    ]
    for shader in root.iter("colorrampshader"):
        items = [
            (float(item.get("value", "nan")), item.get("label"), item.get("color", ""))
            for item in shader.iter("item")
        ]
        entries += _expand_discrete_ramp(items) if shader.get("colorRampType") == "DISCRETE" else items
    return _build_legend(entries)


def _expand_discrete_ramp(items: Iterable[tuple[float, object, str]]) -> Iterator[_Entry]:
    """Yield an entry for each integer up to each item's upper bound, starting with the largest."""
    previous_code = 0
    for upper_bound, label, colour in items:
        primary_code = math.floor(upper_bound) if math.isfinite(upper_bound) else previous_code + 1
        yield primary_code, label, colour
        last_code = primary_code if math.isfinite(upper_bound) else max(primary_code, 254)
        for code in range(max(previous_code + 1, last_code - 255), last_code + 1):
            yield code, label, colour
        previous_code = primary_code


def _build_legend(entries: Iterable[_Entry]) -> Legend | None:
    """Build a legend from the entries with an integer value and a non-numeric label, if there are any."""
    entries_by_code: dict[int, tuple[str, str]] = {}
    for value, label, colour in entries:
        code, name = parse_integer(value), clean_name(str(label or ""))
        if code is not None and not _NUMERIC_LABEL_PATTERN.fullmatch(name):
            entries_by_code.setdefault(code, (name, colour))
    default_colours = choose_class_colours([name for name, _ in entries_by_code.values()])
    classes = (
        MapClass(code, name, colour if re.fullmatch("#[0-9a-fA-F]{6}", colour) else default_colour)
        for (code, (name, colour)), default_colour in zip(entries_by_code.items(), default_colours)
    )
    return Legend(tuple(classes)) if entries_by_code else None


def _read_sidecar_style(raster_path: Path) -> Legend | None:
    """Read a user's .qml file. A generated one only repeats the tag, and may belong to another raster."""
    path = raster_path.with_suffix(".qml")
    return parse_style_legend(path.read_bytes()) if path.is_file() and not is_generated_style(path) else None


def _iter_attribute_table(raster_path: Path) -> Iterator[_Entry]:
    """Yield entries from ArcGIS's .vat.dbf, or from the category names and table in GDAL's .aux.xml."""
    rows: list[dict[str, object]] = []
    if (dbf_path := Path(f"{raster_path}.vat.dbf")).is_file():
        rows = [feature["properties"] for feature in read_vector_file(dbf_path)[0]]
    elif (xml_path := Path(f"{raster_path}.aux.xml")).is_file():
        root = _parse_xml(xml_path.read_bytes())
        columns = [field.findtext("Name", "") for field in root.iter("FieldDefn")]
        rows = [
            {"value": row.get("index"), **dict(zip(columns, (cell.text for cell in row)))}
            for row in root.iter("Row")
        ]
        yield from ((code, category.text, "") for code, category in enumerate(root.iter("Category")))
    rows = [{key.lower(): value for key, value in row.items()} for row in rows]
    text_columns = [
        column
        for column in (rows[0] if rows else ())
        if any(not _NUMERIC_LABEL_PATTERN.fullmatch(str(row[column] or "")) for row in rows)
    ]
    if not text_columns:
        return
    name_column = min(text_columns, key=lambda column: not _NAME_COLUMN_PATTERN.search(column))
    for row in rows:
        colour = ""
        with suppress(TypeError, ValueError):
            channels = (parse_integer(row.get(channel)) for channel in ("red", "green", "blue"))
            colour = format_hex_colour(channels)  # type: ignore[arg-type]
        yield row.get("value"), row[name_column], colour


def _iter_cf_flags(raster: StoredRaster) -> Iterator[_Entry]:
    """Yield entries from CF flag attributes. netCDF lists the values of unsigned bytes as signed."""
    tags = raster.bands[0].tags
    values, names = re.findall(r"-?\d+", tags.get("flag_values", "")), tags.get("flag_meanings", "").split()
    for value, name in zip(values, names):
        yield int(value) % 256 if raster.dtype == "uint8" else int(value), name, ""


def _parse_xml(xml: bytes) -> Element:
    try:
        return fromstring(xml)  # nosec B314
    except ParseError:  # like QGIS and GDAL, ignore a corrupt sidecar file
        return Element("none")
