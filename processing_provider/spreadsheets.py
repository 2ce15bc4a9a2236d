"""The sheets of XLSX and ODS files, and the checksum by which TerraSift recognises its own workbooks."""

from __future__ import annotations

import html
import re
import zipfile
from pathlib import Path

from osgeo import ogr

from ..core.base.checksums import compute_checksum
from ..core.i18n import list_translations

SPREADSHEET_SUFFIXES = (".xlsx", ".ods")
_SHEET_NAME_PATTERNS = {
    "xl/workbook.xml": r'<(?:\w+:)?sheet\s(?:[^>]*\s)?name="([^"]*)"',
    "content.xml": r'<table:table\s(?:[^>]*\s)?table:name="([^"]*)"',
}
_PROPERTIES_MEMBER = "docProps/core.xml"
_PROPERTIES_END = b"</cp:coreProperties>"


def list_sheet_names(path: Path) -> list[str]:
    """List a spreadsheet's sheets, including the empty ones and charts that OGR omits; none for another file."""
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        return [
            html.unescape(name)
            for member, pattern in _SHEET_NAME_PATTERNS.items()
            if member in archive.namelist()
            for name in re.findall(pattern, archive.read(member).decode("utf-8", "replace"))
        ]


def add_workbook_checksum(path: Path) -> None:
    """Store a checksum of an XLSX file's content in its document properties."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
        identifier = _format_identifier(archive)
    members[_PROPERTIES_MEMBER] = members[_PROPERTIES_MEMBER].replace(
        _PROPERTIES_END, identifier + _PROPERTIES_END
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def is_generated_workbook(path: Path) -> bool:
    """Return whether an XLSX file is as TerraSift wrote it."""
    with zipfile.ZipFile(path) as archive:
        if not {_PROPERTIES_MEMBER, "docProps/app.xml"} <= set(archive.namelist()):
            return False
        properties = archive.read(_PROPERTIES_MEMBER)
        if b"<dc:identifier>" in properties:
            return _format_identifier(archive) in properties
        if b"<Application>" in archive.read("docProps/app.xml"):  # a spreadsheet program has saved it
            return False
    # Release 0.2.0 wrote no checksum. Its last sheet has the settings, so an added sheet comes after that.
    last_sheet, dataset = list_sheet_names(path)[-1], ogr.Open(str(path))
    if last_sheet not in list_translations("Settings") or dataset is None:
        return False
    rows = [list(row.items().values()) for row in dataset.GetLayerByName(last_sheet) or ()]
    return ["TerraSift", "0.2.0"] in rows


def _format_identifier(archive: zipfile.ZipFile) -> bytes:
    members = sorted(
        (info.filename, info.CRC) for info in archive.infolist() if info.filename != _PROPERTIES_MEMBER
    )
    return f"<dc:identifier>TerraSift {compute_checksum(repr(members).encode())}</dc:identifier>".encode()
