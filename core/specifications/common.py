"""Parameters and outputs that algorithms of several topics share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..base.parameters import (
    BandList,
    BandRole,
    Boolean,
    Choice,
    ClassNameList,
    FeatureSink,
    FieldName,
    FileDestination,
    Integer,
    IntegerList,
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
    as_fields,
)
from ..i18n import lazy_tr

SEED = Integer("SEED", lazy_tr("Random seed"), default=0, minimum=0, advanced=True)
SCHEDULER = Text(
    "SCHEDULER",
    lazy_tr("Dask scheduler or Spark master"),
    lazy_tr("Such as tcp://host:8786 or spark://host:7077. Leave it empty to use this computer's cores."),
    argument=None,
    optional=True,
    advanced=True,
)
PRESET = Choice(
    "PRESET",
    lazy_tr("Preset"),
    argument="published",
    options={False: lazy_tr("Tuned"), True: lazy_tr("As published")},
    advanced=True,
)

# Imagery

AREA = VectorInput("AREA", lazy_tr("Area of interest"), optional=True, polygons_only=True)
EXCLUDE = VectorInput(
    "EXCLUDE", lazy_tr("Areas to exclude (land, cloud)"), optional=True, advanced=True, polygons_only=True
)
PIXEL_SIZE = Number(
    "PIXEL_SIZE",
    lazy_tr("Pixel size in metres, for a raster with no CRS"),
    minimum=1e-6,
    maximum=1e6,
    zero_is_unset=True,
    optional=True,
    advanced=True,
)
NODATA = Number("NODATA", lazy_tr("Nodata value"), optional=True, advanced=True)
MASKING = (
    Boolean(
        "KEEP_COLLAR",
        lazy_tr("Treat undeclared fill as valid pixels"),
        lazy_tr(
            "By default, a black or white collar and other fill that the file does not declare are masked."
        ),
        advanced=True,
    ),
    NODATA,
    Boolean("KEEP_CLOUDS", lazy_tr("Do not mask clouds"), advanced=True, added_later=True),
    IntegerList(
        "CLEAR_VALUES",
        lazy_tr("Cloud-free values of the quality band"),
        lazy_tr("Only for a quality band whose encoding TerraSift does not recognise."),
        advanced=True,
    ),
)
VALID_AREA = (AREA, EXCLUDE, PIXEL_SIZE, *MASKING)
BANDS = BandList("BANDS", lazy_tr("Bands (default: all but alpha and quality flags)"), advanced=True)
EXTRA_RASTERS = RasterList(
    "EXTRA_RASTERS",
    lazy_tr("Additional bands from other files"),
    lazy_tr("Files on any grid, such as single Sentinel-2 bands. All are stacked on the finest grid."),
    advanced=True,
)
IMAGERY_FIELDS = (replace(BANDS, layer="INPUT"), EXTRA_RASTERS, *VALID_AREA)
IMAGERY = RasterInput("INPUT", lazy_tr("Imagery"), argument="imagery.raster", needs_layer=False)
IMAGERY_OPTIONS = as_fields("imagery", *IMAGERY_FIELDS)

# Reflectance

BAND_ROLES = [
    BandRole(
        role,
        lazy_tr("{colour} band (default: by name)", colour=name),
        argument="bands",
        optional=True,
        advanced=True,
    )
    for role, name in {
        "BLUE": lazy_tr("Blue"),
        "GREEN": lazy_tr("Green"),
        "RED": lazy_tr("Red"),
        "NIR": lazy_tr("Near infrared"),
        "SWIR1": "SWIR 1",
        "SWIR2": "SWIR 2",
    }.items()
]
_REFLECTANCE_HELP = lazy_tr(
    "Reflectance = value × scale + offset. Landsat Level 2: 0.0000275 and -0.2. "
    "Sentinel-2: 0.0001, with -0.1 for ESA's own files since 2022, and 0 for Earth Engine's harmonised ones."
)
SCALE = Number(
    "SCALE",
    lazy_tr("Scale to reflectance"),
    _REFLECTANCE_HELP,
    minimum=0,
    maximum=1e6,
    decimals=10,
    optional=True,
)
OFFSET = Number(
    "OFFSET", lazy_tr("Offset to reflectance"), _REFLECTANCE_HELP, minimum=-10, maximum=10, optional=True
)

# Class maps, samples and zones

CLASS_MAP = RasterInput("INPUT", lazy_tr("Class map"), argument="class_map")
CLASS_NODATA = Integer("NODATA", NODATA.label, optional=True, advanced=True)
TRAINING = VectorInput("TRAINING", lazy_tr("Training samples"))
CLASS_FIELD = FieldName("CLASS_FIELD", lazy_tr("Class field"), layer="TRAINING")
DESERT_CLASSES = ClassNameList(
    "DESERT_CLASSES",
    lazy_tr("Desert classes"),
    lazy_tr("Comma-separated names or values, in order of increasing severity."),
)
ZONING = (
    VectorInput("ZONES", lazy_tr("Zones"), optional=True, polygons_only=True),
    FieldName("ZONE_FIELD", lazy_tr("Zone name field"), layer="ZONES", optional=True),
)

# Outputs

MIN_PATCH = Number(
    "MIN_PATCH",
    lazy_tr("Minimum mapping unit (m²)"),
    lazy_tr(
        "Smaller patches are merged into their neighbours. The unit is pixels if the pixel size is unknown."
    ),
    default=0,
    minimum=0,
    maximum=1e15,
    optional=True,
)
MAP_MIN_PATCH = replace(MIN_PATCH, argument="output.min_patch")
AREAS = FeatureSink("AREAS", lazy_tr("Areas"), create_by_default=True)
POLYGONS = FeatureSink("POLYGONS", lazy_tr("Patches"), argument="polygons", geometry="polygon")
CONFIDENCE = RasterDestination("CONFIDENCE", lazy_tr("Confidence"))
REPORT = FileDestination("REPORT", lazy_tr("Report"), file_filter=lazy_tr("HTML files (*.html)"))
WORKBOOK = FileDestination(
    "WORKBOOK",
    lazy_tr("Workbook with all the tables"),
    argument=None,
    file_filter=lazy_tr("Excel workbooks (*.xlsx)"),
)
REPORT_METADATA = tuple(
    Text(
        name,
        label,
        lazy_tr("By default, the value in Settings > Options > TerraSift."),
        argument=None,
        optional=True,
        advanced=True,
    )
    for name, label in {
        "TITLE": lazy_tr("Title of the report"),
        "AUTHOR": lazy_tr("Author"),
        "ORGANISATION": lazy_tr("Organisation"),
    }.items()
)
REPORTS = (REPORT, WORKBOOK, *REPORT_METADATA)
DEFAULT_REPORTS = (replace(REPORT, create_by_default=True), WORKBOOK, *REPORT_METADATA)
MAP_ZONING = as_fields("output", *ZONING)
MAP_OUTPUT_FIELDS = (RasterDestination("OUTPUT", "", argument="path"), MIN_PATCH, POLYGONS, REPORT, *ZONING)

VALID_KM2 = OutputValue("VALID_KM2", lazy_tr("Valid area (km²)"))
AREAS_JSON = OutputValue("AREAS_JSON", lazy_tr("Areas as JSON"), "text")
DESERT_KM2 = OutputValue("DESERT_KM2", lazy_tr("Desert (km²)"))
OVERALL_ACCURACY = OutputValue("OVERALL_ACCURACY", lazy_tr("Overall accuracy"))
KAPPA = OutputValue("KAPPA", lazy_tr("Kappa"))


def define_main_raster(label: Label, argument: str = "output") -> RasterDestination:
    """Declare OUTPUT as a required raster."""
    return RasterDestination("OUTPUT", label, argument=argument, optional=False)


def define_map_outputs(label: Label) -> list[Parameter | OutputValue]:
    """Declare a class map with its areas, polygons and reports, for a workflow that takes a `MapOutput`."""
    return [
        define_main_raster(label, "output.path"),
        AREAS,
        *as_fields("output", POLYGONS, REPORT),
        WORKBOOK,
        *REPORT_METADATA,
        VALID_KM2,
        AREAS_JSON,
    ]


def define_mapping(
    workflow: str,
    *,
    parameters: Sequence[Parameter],
    map_label: Label,
    outputs: Sequence[Parameter | OutputValue],
) -> Specification:
    """Specify an algorithm that turns imagery into a class map, given what it adds to the shared entries."""
    return Specification(
        workflow,
        [
            IMAGERY,
            *parameters,
            *IMAGERY_OPTIONS,
            MAP_MIN_PATCH,
            *MAP_ZONING,
            SEED,
            SCHEDULER,
            *define_map_outputs(map_label),
            *outputs,
        ],
    )
