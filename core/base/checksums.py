"""Checksums by which TerraSift recognises the text files that it wrote, as long as nobody has edited them."""

from __future__ import annotations

import re
import zlib
from pathlib import Path

_CHECKSUM_COMMENT = re.compile(rb"\n<!-- TerraSift checksum ([0-9a-f]{8}) -->\n")
# Releases up to 0.2.0 wrote no checksum. A style that QGIS has saved starts with a DOCTYPE.
_LEGACY_STYLE = re.compile(rb'\A<qgis version="3\.22\.0" styleCategories="Symbology"><pipe>')
_LEGACY_REPORT = re.compile(rb'<p class="byline">[^<]*TerraSift 0\.[12]\.0\b')


def compute_checksum(content: bytes) -> str:
    """Return the CRC-32 of `content` in hexadecimal. It detects edits, and is no security measure."""
    return f"{zlib.crc32(content):08x}"


def append_checksum(path: Path) -> None:
    """Append a comment with the file's checksum to an XML or HTML file."""
    comment = f"\n<!-- TerraSift checksum {compute_checksum(_read_normalised(path))} -->\n"
    with path.open("ab") as file:
        file.write(comment.encode())


def is_generated_style(path: Path) -> bool:
    """Return whether a .qml file is as TerraSift wrote it."""
    return _is_unmodified(_read_normalised(path), _LEGACY_STYLE)


def is_generated_report(path: Path) -> bool:
    """Return whether an HTML file is as TerraSift wrote it."""
    return _is_unmodified(_read_normalised(path), _LEGACY_REPORT)


def _is_unmodified(content: bytes, legacy_pattern: re.Pattern[bytes]) -> bool:
    if match := _CHECKSUM_COMMENT.search(content):
        return match.end() == len(content) and match[1].decode() == compute_checksum(content[: match.start()])
    return legacy_pattern.search(content) is not None


def _read_normalised(path: Path) -> bytes:
    """Read a file with Unix line endings, as version control may convert them."""
    return path.read_bytes().replace(b"\r\n", b"\n")
