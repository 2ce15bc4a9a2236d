"""The algorithms that find, composite and analyse a time series of scenes."""

from __future__ import annotations

from dataclasses import replace

from ..base.parameters import (
    Choice,
    CrsInput,
    DirectoryInput,
    FeatureSink,
    FileInput,
    ItemList,
    Label,
    Number,
    OutputValue,
    Parameter,
    RasterDestination,
    RasterInput,
    RasterList,
    Specification,
    Text,
    VectorInput,
    as_advanced,
    as_fields,
)
from ..i18n import lazy_tr
from . import common

# The labels of PRODUCTS and SCENES continue the label of INPUTS.
INPUTS = RasterList("INPUTS", lazy_tr("Imagery: rasters"))
OTHER_SOURCES = (
    DirectoryInput("PRODUCTS", lazy_tr("… or a directory of Landsat or Sentinel-2 products"), optional=True),
    VectorInput("SCENES", lazy_tr("… or the footprints from Find scenes"), optional=True, polygons_only=True),
    ItemList("DATES", lazy_tr("Dates, such as 2015, 2020-08-31 (default: from the files)"), advanced=True),
)
# In Python, these are also integers or dates; the date parser checks them.
_START = Text("START", lazy_tr("Start date (a year, or 2020-08-31)"), extra_types=(object,))
_END = Text("END", lazy_tr("End date (a year, or 2020-08-31)"), extra_types=(object,))
_MONTHS = ItemList(
    "MONTHS",
    lazy_tr("Months (default: all)"),
    lazy_tr("Such as 6-9, or 11-3 for a season that crosses New Year."),
)
DATE_RANGE = (*(replace(date, optional=True, advanced=True) for date in (_START, _END)), _MONTHS)
RESOLUTION = Number(
    "RESOLUTION",
    lazy_tr("Pixel size in metres (default: the finest)"),
    minimum=1e-6,
    maximum=1e6,
    zero_is_unset=True,
    optional=True,
    advanced=True,
)
OUTPUT_GRID = (
    CrsInput("CRS", lazy_tr("CRS (default: that of most scenes)"), optional=True, advanced=True),
    RESOLUTION,
)
REFLECTANCE = (*common.BAND_ROLES, as_advanced(common.SCALE), as_advanced(common.OFFSET))
SERIES_FIELDS = (INPUTS, *OTHER_SOURCES, *DATE_RANGE, common.AREA, common.EXCLUDE, *OUTPUT_GRID, *REFLECTANCE)
_RAINFALL = RasterList(
    "RAINFALL",
    lazy_tr("Rainfall"),
    lazy_tr("Daily, monthly or yearly, on any grid, with the dates in the names of the bands or the files."),
)


def _define_series(inputs_label: Label, *main_parameters: Parameter) -> list[Parameter]:
    """Declare the fields of a `Series`, with the algorithm's `main_parameters` after the sources."""
    return [
        *as_fields("series", replace(INPUTS, label=inputs_label), *OTHER_SOURCES),
        *main_parameters,
        *as_fields("series", *DATE_RANGE, common.AREA, common.EXCLUDE),
        *as_fields("series.inputs", *common.MASKING),
        *as_fields("series", *OUTPUT_GRID, *REFLECTANCE),
    ]


CATALOGUE = Text(
    "CATALOGUE",
    lazy_tr("Catalogue: Earth Search, Planetary Computer, or a STAC API's URL"),
    default="Earth Search",
)
COLLECTION = Text(
    "COLLECTION",
    lazy_tr("Collection"),
    lazy_tr(
        "Such as sentinel-2-l2a or, in the Planetary Computer, landsat-c2-l2. Separate several with commas."
    ),
    default="sentinel-2-l2a",
)
FIND_SCENES = Specification(
    "find_scenes",
    [
        CATALOGUE,
        COLLECTION,
        replace(common.AREA, optional=False),
        _START,
        _END,
        _MONTHS,
        Number(
            "MAX_CLOUD", lazy_tr("Maximum cloud cover of a scene (%)"), minimum=0, maximum=100, optional=True
        ),
        FeatureSink("OUTPUT", lazy_tr("Scenes"), geometry="polygon", optional=False),
        OutputValue("SCENE_COUNT", lazy_tr("Scenes found")),
    ],
)

COMPOSITE_METHOD = Choice(
    "METHOD",
    lazy_tr("Compositing method"),
    options={"median": lazy_tr("Median"), "greenest": lazy_tr("Maximum NDVI")},
    added_later=True,
)
COMPOSITE = Specification(
    "composite",
    [
        *_define_series(INPUTS.label, COMPOSITE_METHOD),
        common.SCHEDULER,
        common.define_main_raster(lazy_tr("Composite")),
        RasterDestination("COUNT", lazy_tr("Number of cloud-free observations")),
        *common.REPORTS,
        common.VALID_KM2,
        OutputValue("COVERED_PERCENT", lazy_tr("Coverage of the area of interest (%)")),
    ],
)

YEARLY = Choice(
    "YEARLY",
    lazy_tr("Annual statistic"),
    options={"mean": lazy_tr("Mean of the monthly means"), "peak": lazy_tr("Peak")},
)
VEGETATION_TREND = Specification(
    "vegetation_trend",
    [
        *_define_series(lazy_tr("Vegetation index or imagery of 8 years or more: rasters"), _RAINFALL),
        YEARLY,
        *common.ZONING,
        as_advanced(common.MAP_MIN_PATCH),
        common.SCHEDULER,
        *common.define_map_outputs(lazy_tr("Trend")),
        RasterDestination("STATISTICS", lazy_tr("Slope, p-value and years")),
        FeatureSink("CURVES", lazy_tr("Annual means")),
        OutputValue("DECLINING_KM2", lazy_tr("Declining (km²)")),
        OutputValue("IMPROVING_KM2", lazy_tr("Improving (km²)")),
    ],
)

COVER_LEGEND = Choice(
    "LEGEND",
    lazy_tr("Land cover legend"),
    options={
        "UNCCD": lazy_tr("UNCCD (1 to 7, or named classes)"),
        "ESA CCI": "ESA CCI",
        "WorldCover": "WorldCover",
        "MODIS IGBP": "MODIS IGBP (MCD12Q1)",
    },
)
PRODUCTIVITY_METHOD = Choice(
    "METHOD",
    lazy_tr("Productivity method"),
    options={
        "UNCCD": lazy_tr("UNCCD guidance (z-scores)"),
        "Trends.Earth": lazy_tr("Trends.Earth (deciles)"),
        "precomputed": lazy_tr("None: the input is a map of the five productivity classes"),
    },
    added_later=True,
)
CLIMATE = Choice(
    "CLIMATE",
    lazy_tr("Climate"),
    options={
        None: lazy_tr("None (soil carbon is not assessed)"),
        "temperate dry": lazy_tr("Temperate dry"),
        "temperate moist": lazy_tr("Temperate moist"),
        "tropical dry": lazy_tr("Tropical dry"),
        "tropical moist": lazy_tr("Tropical moist"),
        "tropical montane": lazy_tr("Tropical montane"),
    },
)
LAND_DEGRADATION = Specification(
    "land_degradation",
    [
        *_define_series(
            lazy_tr("NDVI, GPP, NPP or imagery of 16 years: rasters"),
            RasterInput("COVER_BEFORE", lazy_tr("Land cover at the start")),
            RasterInput("COVER_AFTER", lazy_tr("Land cover at the end")),
            COVER_LEGEND,
            CLIMATE,
        ),
        FileInput(
            "TRANSITION_TABLE",
            lazy_tr("Custom transition table (CSV or spreadsheet)"),
            optional=True,
            advanced=True,
        ),
        _RAINFALL,
        RasterInput("BASELINE", lazy_tr("Result of the baseline period"), optional=True),
        PRODUCTIVITY_METHOD,
        RasterInput(
            "LAND_UNITS",
            lazy_tr("Soil types or ecological zones"),
            lazy_tr(
                "Productivity performance is compared within each of their classes and each land cover class."
            ),
            optional=True,
            advanced=True,
            added_later=True,
        ),
        *common.ZONING,
        common.SCHEDULER,
        common.define_main_raster(lazy_tr("Land degradation")),
        RasterDestination("PRODUCTIVITY", lazy_tr("Productivity")),
        common.AREAS,
        FeatureSink("INDICATORS", lazy_tr("Sub-indicators")),
        FeatureSink("TRANSITIONS", lazy_tr("Transitions")),
        *common.DEFAULT_REPORTS,
        common.VALID_KM2,
        common.AREAS_JSON,
        OutputValue("DEGRADED_KM2", lazy_tr("Degraded (km²)")),
        OutputValue("DEGRADED_PERCENT", lazy_tr("Degraded (%)")),
    ],
)
