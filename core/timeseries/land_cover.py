"""Land-cover maps, reclassified to the UNCCD's seven classes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rasterio.windows import Window

from ..base.errors import TerraSiftError
from ..i18n import list_translations, tr
from ..imagery.class_map import ClassMap
from ..imagery.dates import SceneDate
from ..imagery.resampling import compute_footprint
from ..legend import Legend, make_name_key
from ..pipeline.opening import make_no_overlap_error
from ..pipeline.rasters import RasterLike, open_raster
from ..pipeline.run import Run
from ..raster.grid import Grid
from ..specifications.timeseries import COVER_LEGEND
from ..standard_legends import STANDARD_LEGENDS
from . import trends_earth
from .method.sdg_rules import ARTIFICIAL, CROPS, GRASS, OTHER_LAND, TREES, WATER, WETLAND
from .time_axes import get_file_date

UNCCD, ESA_CCI, WORLDCOVER, MODIS_IGBP = COVER_LEGEND.values
UNKNOWN_COVER = 255
# The inclusive code ranges of each class. WorldCover's shrubland, moss and mangroves follow ESA CCI's.
_CODE_RANGES = {
    ESA_CCI: {
        TREES: [(50, 100)],
        GRASS: [(110, 153)],
        CROPS: [(10, 40)],
        WETLAND: [(160, 180)],
        ARTIFICIAL: [(190, 190)],
        OTHER_LAND: [(200, 202), (220, 220)],
        WATER: [(210, 210)],
    },
    WORLDCOVER: {
        TREES: [(10, 10)],
        GRASS: [(20, 30), (100, 100)],
        CROPS: [(40, 40)],
        WETLAND: [(90, 95)],
        ARTIFICIAL: [(50, 50)],
        OTHER_LAND: [(60, 70)],
        WATER: [(80, 80)],
    },
}
# The classes of MODIS's LC_Type1, from code 1. Woody savannas have over 30 % tree cover, and savannas less.
_IGBP_CLASSES = {
    "evergreen needleleaf forests": TREES,
    "evergreen broadleaf forests": TREES,
    "deciduous needleleaf forests": TREES,
    "deciduous broadleaf forests": TREES,
    "mixed forests": TREES,
    "closed shrublands": GRASS,
    "open shrublands": GRASS,
    "woody savannas": TREES,
    "savannas": GRASS,
    "grasslands": GRASS,
    "permanent wetlands": WETLAND,
    "croplands": CROPS,
    "urban and built up lands": ARTIFICIAL,
    "cropland natural vegetation mosaics": CROPS,
    "permanent snow and ice": OTHER_LAND,
    "barren": OTHER_LAND,
    "water bodies": WATER,
}
_WORD_PATTERNS = {  # of entire words, in English, Spanish and Chinese
    TREES: r"trees?|forest(s|ed|lands?)?|wood(s|lands?)?|bosques?|árboles|arbolad[ao]s?|forestal(es)?|(森|有|乔木|针叶|阔叶|混交)?林地?",
    GRASS: r"grass(es|lands?)?|shrub(s|lands?)?|pastures?|meadows?|steppes?|savannah?s?|rangelands?|herbaceous|past(os?|izal(es)?)|matorral(es)?|praderas?|(牧|[高中低]覆盖度?)?草[地原甸]?|灌[木丛]",
    CROPS: r"crop(s|lands?)?|cultivated|cultivos?|farm(s|lands?)?|agricultur(e|al?)|agrícolas?|arable|耕地|农田|水田|旱地",
    WETLAND: r"wetlands?|marsh(es|lands?)?|swamps?|mangroves?|humedal(es)?|湿地|沼泽地?|红树林",
    ARTIFICIAL: r"artificial(es)?|urban([ao]s?)?|built(up)?|buildings?|settlements?|villages?|roads?|(建设|建筑|城镇|城市)(物|用地)?|人[工造](地表|表面)",
    OTHER_LAND: r"bare(lands?)?|barren|sand[sy]?|deserts?|dunes?|rocks?|snow|ice|arenas?|desiertos?|dunas?|desnudo|其他(土地)?|裸[地土岩]|(流动)?沙[地漠丘]?|荒漠|戈壁|冰雪",
    WATER: r"water(s|body|bodies)?|lakes?|rivers?|sea|aguas?|lagos?|水[体域面]?|湖泊?|河流?",
}
# Words that cannot change a class. Any other word can, as in "cleared forest" or "dry lake bed".
_NEUTRAL_WORD_PATTERN = (
    r"lands?|areas?|cover(ed)?|surfaces?|body|bodies|soil|ground|up|and|or|open|closed|dense|sparse|mixed|natural|"
    r"permanent|irrigated|rainfed|mobile|shifting|evergreen|deciduous|(broad|needle)lea(f|ved)|"
    r"tierras?|zonas?|áreas?|superficies?|cuerpos?|masas?|suelos?|de|y|o"
)
_OTHER_LAND_PATTERN = r"other( ?lands?)?|otr[ao]s( tierras)?"


def build_cover_legend() -> Legend:
    """Return the legend of the UNCCD's seven land-cover classes."""
    names = [
        tr("Tree-covered areas"),
        tr("Grassland"),
        tr("Cropland"),
        tr("Wetland"),
        tr("Artificial surfaces"),
        tr("Other land"),
        tr("Water bodies"),
    ]
    return Legend.numbered(
        names, ["#2e7d4f", "#8fbf5a", "#e08a3c", "#62b8c9", "#c2453d", "#d9d2b8", "#2f5d9e"]
    )


def match_cover_class(name: str) -> int | None:
    """Return the code of the UNCCD class that `name` denotes; None if it has an unknown word or two classes."""
    for cover in build_cover_legend().classes:
        if make_name_key(name) in map(make_name_key, list_translations(cover.name)):
            return cover.code
    words = re.findall(r"[^\W\d_]+", make_name_key(name))
    phrase = " ".join(words)
    if re.fullmatch(_OTHER_LAND_PATTERN, phrase):
        return OTHER_LAND
    matches = {
        next((code for code, pattern in _WORD_PATTERNS.items() if re.fullmatch(pattern, word)), None)
        for word in words
        if not re.fullmatch(_NEUTRAL_WORD_PATTERN, word)
    }
    return matches.pop() if len(matches) == 1 else _IGBP_CLASSES.get(phrase)


@dataclass(frozen=True)
class LandCoverMap:
    """A class map that is read as UNCCD classes.

    Attributes
    ----------
    classes : mapping
        The UNCCD class of each of the map's codes.
    legend : str
        The name of the map's legend, from `COVER_LEGEND`.
    """

    map: ClassMap
    classes: Mapping[int, int]
    legend: str
    date: SceneDate | None

    @classmethod
    def open(cls, raster: RasterLike, legend: str, grid: Grid, run: Run, *, is_final: bool) -> LandCoverMap:
        """Open `raster` on `grid`. With the UNCCD's legend, named classes are matched by name, not by code.

        In a Trends.Earth file with several years, `is_final` selects the last year instead of the first.
        """
        class_map = trends_earth.open_band(raster, trends_earth.COVER_BAND, run, prefers_latest=is_final)
        class_map = class_map.with_nodata(255)
        if compute_footprint(class_map.reader, grid) is None:
            raise make_no_overlap_error(class_map.name, tr("the series"))
        _check_legend(class_map, legend)
        if legend == MODIS_IGBP:
            classes = dict(enumerate(_IGBP_CLASSES.values(), 1))
        elif legend != UNCCD:
            classes = {
                code: cover
                for code in STANDARD_LEGENDS[legend]().codes
                for cover, ranges in _CODE_RANGES[legend].items()
                if any(first <= code <= last for first, last in ranges)
            }
        elif class_map.stored_legend.is_named:
            classes = _match_classes_by_name(class_map, run)
        else:
            classes = {code: code for code in build_cover_legend().codes}
        date = get_file_date(open_raster(raster, run, is_class_map=True))
        return cls(class_map.align_to_grid(grid), {0: 0, **classes}, legend, date)

    def read(self, window: Window) -> np.ndarray:
        """Return the UNCCD class of each pixel as uint8, with 0 for nodata."""
        block = self.map.read(window)
        lookup_table = np.array(
            [*(self.classes.get(code, UNKNOWN_COVER) for code in block.codes), 0], np.uint8
        )
        covers = lookup_table.take(block.indices)
        if covers.max() == UNKNOWN_COVER:
            raise TerraSiftError(
                tr(
                    '{name} contains the code {code}, which is not in LEGEND="{legend}"; choose its LEGEND, or '
                    "reclassify it to the UNCCD's seven classes with Relabel (terrasift:relabel).",
                    name=self.map.name,
                    code=block.codes[block.indices.flat[covers.argmax()]],
                    legend=self.legend,
                )
            )
        return covers


def _check_legend(class_map: ClassMap, legend: str) -> None:
    """Reject a map whose file name or colours identify another legend.

    The codes cannot: nearly all of WorldCover's are also ESA CCI's, with other meanings.
    """
    colours = {**class_map.palette, **{entry.code: entry.colour for entry in class_map.stored_legend.classes}}
    for candidate in (ESA_CCI, WORLDCOVER):
        has_colours = all(
            colours.get(entry.code) == entry.colour
            for entry in STANDARD_LEGENDS[candidate]().classes
            if entry.code in (10, 20)
        )
        has_name = candidate.replace(" ", "").lower() in re.sub(r"[^a-z]", "", class_map.name.lower())
        if candidate != legend and (has_colours or (has_name and legend != UNCCD)):
            raise TerraSiftError(
                tr(
                    'LEGEND="{legend}", but {name} appears to be a map of {expected}; choose that LEGEND.',
                    legend=legend,
                    name=class_map.name,
                    expected=candidate,
                )
            )


def _match_classes_by_name(class_map: ClassMap, run: Run) -> dict[int, int]:
    """Return the UNCCD class of each named code, and log the names that differ from the UNCCD's."""
    cover_names = build_cover_legend().names
    entries = [
        entry for entry in class_map.stored_legend.classes if entry.code or match_cover_class(entry.name)
    ]
    classes = {entry.code: cover for entry in entries if (cover := match_cover_class(entry.name))}
    if unmatched := [entry.name for entry in entries if entry.code not in classes]:
        raise TerraSiftError(
            tr(
                "These classes of {name} match no single UNCCD class: {unmatched}. Choose its LEGEND, or rename "
                "them with Relabel (terrasift:relabel) as: {names}.",
                name=class_map.name,
                unmatched=", ".join(unmatched[:10]),
                names=", ".join(cover_names),
            )
        )
    name_pairs = [(entry.name, cover_names[classes[entry.code] - 1]) for entry in entries]
    pairs = ", ".join(f"{name} = {cover_name}" for name, cover_name in name_pairs if name != cover_name)
    if pairs:
        run.feedback.note(
            tr("The classes of {name} are matched by name: {pairs}.", name=class_map.name, pairs=pairs)
        )
    return classes
