"""The legends of public land-cover products, with their producers' codes and colours. In both, 0 is nodata."""

from __future__ import annotations

from collections.abc import Callable

from .i18n import tr
from .legend import Legend, MapClass

STANDARD_NODATA = 0


def build_esa_cci_legend() -> Legend:
    """Return the legend of ESA CCI Land Cover 2.0.7 and its C3S successor, with regional classes and short names."""
    return _build_legend(
        (10, tr("Rainfed cropland"), "#ffff64"),
        (11, tr("Rainfed cropland, herbaceous"), "#ffff64"),
        (12, tr("Rainfed cropland, trees or shrubs"), "#ffff00"),
        (20, tr("Irrigated or post-flooding cropland"), "#aaf0f0"),
        (30, tr("Mosaic, mostly cropland"), "#dcf064"),
        (40, tr("Mosaic, mostly natural vegetation"), "#c8c864"),
        (50, tr("Broadleaved evergreen trees"), "#006400"),
        (60, tr("Broadleaved deciduous trees"), "#00a000"),
        (61, tr("Broadleaved deciduous trees, closed"), "#00a000"),
        (62, tr("Broadleaved deciduous trees, open"), "#aac800"),
        (70, tr("Needleleaved evergreen trees"), "#003c00"),
        (71, tr("Needleleaved evergreen trees, closed"), "#003c00"),
        (72, tr("Needleleaved evergreen trees, open"), "#005000"),
        (80, tr("Needleleaved deciduous trees"), "#285000"),
        (81, tr("Needleleaved deciduous trees, closed"), "#285000"),
        (82, tr("Needleleaved deciduous trees, open"), "#286400"),
        (90, tr("Trees of mixed leaf type"), "#788200"),
        (100, tr("Mosaic, mostly trees and shrubs"), "#8ca000"),
        (110, tr("Mosaic, mostly herbaceous"), "#be9600"),
        (120, tr("Shrubland"), "#966400"),
        (121, tr("Evergreen shrubland"), "#784b00"),
        (122, tr("Deciduous shrubland"), "#966400"),
        (130, tr("Grassland"), "#ffb432"),
        (140, tr("Moss and lichen"), "#ffdcd2"),
        (150, tr("Sparse vegetation"), "#ffebaf"),
        (151, tr("Sparse trees"), "#ffc864"),
        (152, tr("Sparse shrubs"), "#ffd278"),
        (153, tr("Sparse herbaceous cover"), "#ffebaf"),
        (160, tr("Trees flooded by fresh or brackish water"), "#00785a"),
        (170, tr("Trees flooded by saline water"), "#009678"),
        (180, tr("Flooded shrubs or herbaceous cover"), "#00dc82"),
        (190, tr("Urban areas"), "#c31400"),
        (200, tr("Bare areas"), "#fff5d7"),
        (201, tr("Consolidated bare areas"), "#dcdcdc"),
        (202, tr("Unconsolidated bare areas"), "#fff5d7"),
        (210, tr("Water bodies"), "#0046c8"),
        (220, tr("Permanent snow and ice"), "#ffffff"),
    )


def build_worldcover_legend() -> Legend:
    """Return the legend of ESA WorldCover 2020 and 2021."""
    return _build_legend(
        (10, tr("Tree cover"), "#006400"),
        (20, tr("Shrubland"), "#ffbb22"),
        (30, tr("Grassland"), "#ffff4c"),
        (40, tr("Cropland"), "#f096ff"),
        (50, tr("Built-up"), "#fa0000"),
        (60, tr("Bare or sparse vegetation"), "#b4b4b4"),
        (70, tr("Snow and ice"), "#f0f0f0"),
        (80, tr("Permanent water bodies"), "#0064c8"),
        (90, tr("Herbaceous wetland"), "#0096a0"),
        (95, tr("Mangroves"), "#00cf75"),
        (100, tr("Moss and lichen"), "#fae6a0"),
    )


STANDARD_LEGENDS: dict[str, Callable[[], Legend]] = {
    "ESA CCI": build_esa_cci_legend,
    "WorldCover": build_worldcover_legend,
}


def _build_legend(*classes: tuple[int, str, str]) -> Legend:
    return Legend(tuple(MapClass(*entry) for entry in classes))
