"""The coastline and the style that the oil algorithms and the correction tool share."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsVectorLayer

from ..core.oil.constants import WORLD_MAP_PATH
from ..core.oil.verdicts import VERDICT_COLOURS, get_verdict_names
from .styling import apply_categorised_style


def apply_verdict_style(layer: QgsVectorLayer) -> None:
    """Colour oil patches by their verdict."""
    categories = [(verdict, name, VERDICT_COLOURS[verdict]) for verdict, name in get_verdict_names().items()]
    apply_categorised_style(layer, "verdict", categories)


def get_world_map_path() -> str:
    """Return the path of the country polygons that QGIS ships, from which land is masked."""
    return f"{QgsApplication.pkgDataPath()}/{WORLD_MAP_PATH}"
