"""The icons: one for TerraSift, and one for each toolbox group."""

from __future__ import annotations

from pathlib import Path

from qgis.PyQt.QtGui import QIcon

ICON_DIRECTORY = Path(__file__).parent.parent / "icons"


def get_icon_path(name: str = "terrasift") -> str:
    """Return the path of an icon's SVG file."""
    return str(ICON_DIRECTORY / f"{name}.svg")


def load_icon(name: str = "terrasift") -> QIcon:
    """Return the icon of TerraSift, or of the toolbox group with the id `name`."""
    return QIcon(get_icon_path(name))
